#include "trbm/stream.hpp"

#include <optional>

#include "inference/online.hpp"
#include "kernels/denormals.hpp"
#include "likelihood/frame_scorer.hpp"
#include "model/access.hpp"

namespace trbm {

using namespace core;

struct Stream::State {
  explicit State(const Model& shared) : model(shared), filter(model), predicted(model.n_visible()) {
    if (model.n_layers() == 1) scorer.emplace(lowest());
  }

  const Network& lowest() const { return *Access::layers(model).front(); }

  void read_inputs(std::span<const double> inputs) {
    require(inputs.size() == model.n_inputs(), "the model takes ", model.n_inputs(),
            " known inputs per frame, not ", inputs.size());
    filter.read_inputs({inputs.data(), 1, inputs.size()}, 0, {"the stream's next inputs"});
  }

  const float* read(std::span<const double> frame) {
    require(frame.size() == model.n_visible(), "the frame has ", frame.size(),
            " columns, but the model has ", model.n_visible());
    return filter.read({frame.data(), 1, frame.size()}, 0, {"the stream's next values"});
  }

  Model model;
  OnlineFilter filter;
  std::optional<FrameScorer> scorer;
  std::vector<double> predicted;
};

Stream::Stream(const Model& model) : state_(std::make_unique<State>(model)) {}
Stream::Stream(Stream&&) noexcept = default;
Stream& Stream::operator=(Stream&&) noexcept = default;
Stream::~Stream() = default;

std::span<const float> Stream::step(std::span<const double> frame, std::span<const double> inputs) {
  const kernels::DenormalMode flushed(true);
  state_->read_inputs(inputs);
  state_->read(frame);
  return {state_->filter.step(), state_->model.n_hidden()};
}

double Stream::score(std::span<const double> frame, std::span<const double> inputs) {
  const kernels::DenormalMode flushed(true);
  Access::only_layer(state_->model, "score");
  state_->read_inputs(inputs);
  const float* observed = state_->read(frame);
  return state_->scorer->score(state_->filter.rbm(), observed);
}

std::span<const double> Stream::predict(std::span<const double> inputs) {
  const kernels::DenormalMode flushed(true);
  state_->read_inputs(inputs);
  state_->lowest().visible_columns().to_user_units(state_->filter.predict(),
                                                   state_->predicted.data());
  return state_->predicted;
}

void Stream::reset() { state_->filter.reset(); }

}  // namespace trbm
