#include "trbm/model.hpp"

#include <utility>

#include "model/access.hpp"
#include "support/require.hpp"

namespace trbm {

using core::Access;
using core::require;

Model::Model(const Parameters& parameters)
    : Model(Access::wrap(core::Network::from_parameters(parameters))) {}

Model Model::stack(const std::vector<Model>& layers) {
  Model model;
  for (const Model& part : layers) {
    model.layers_.insert(model.layers_.end(), part.layers_.begin(), part.layers_.end());
  }
  require(!model.layers_.empty(), "a stack needs at least one layer");
  for (std::size_t i = 1; i < model.layers_.size(); ++i) {
    const core::Network& upper = *model.layers_[i];
    const int below = model.layers_[i - 1]->n_hidden();
    require(upper.n_visible() == below, "layer ", i, " of the stack has ", upper.n_visible(),
            " columns, but the layer below has ", below, " hidden units");
    require(upper.columns().all(Unit::binary), "layer ", i, " of the stack must be binary");
    require(upper.n_inputs() == 0, "only the lowest layer of a stack takes known inputs");
  }
  return model;
}

Kind Model::kind() const { return layers_.size() > 1 ? Kind::stack : layers_.front()->kind(); }

std::size_t Model::n_visible() const { return layers_.front()->n_columns(); }

const std::vector<Column>& Model::columns() const { return layers_.front()->columns().described(); }

std::size_t Model::n_hidden() const { return layers_.back()->n_hidden(); }

std::size_t Model::n_inputs() const { return layers_.front()->n_inputs(); }

std::size_t Model::n_layers() const { return layers_.size(); }

Model Model::layer(std::size_t index) const {
  require(index < layers_.size(), "there is no layer ", index, " in a model of ", layers_.size());
  Model model;
  model.layers_.push_back(layers_[index]);
  return model;
}

Lags Model::lags() const { return Access::only_layer(*this, "lags").layout().shape.lags; }

Parameters Model::parameters() const {
  return Access::only_layer(*this, "parameters").to_parameters();
}

const std::string& Model::attachment() const { return attachment_; }

Model Model::with_attachment(std::string bytes) const {
  Model model;
  model.layers_ = layers_;
  model.attachment_ = std::move(bytes);
  return model;
}

}  // namespace trbm
