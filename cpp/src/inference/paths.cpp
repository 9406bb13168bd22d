#include "inference/paths.hpp"

#include "inference/expectation.hpp"
#include "model/access.hpp"

namespace trbm::core {

bool reads_states(const Network& network, const SampleOptions& options) {
  return options.history == History::sampled && network.kind() != Kind::rtrbm &&
         network.layout().has_link_from(Layer::hidden);
}

Paths::Paths(const Model& model, const SampleOptions& options, int count)
    : options_(options),
      sampler_(*Access::layers(model).back(), count, options.n_samples >= kernels::kRowsToTabulate,
               options.gibbs_steps),
      frame_(1, static_cast<int>(model.n_visible())),
      keys_(count) {
  for (const auto& network : Access::layers(model)) {
    layers_.push_back({*network, LaneHistory(*network, count), Buffer(count, network->n_visible()),
                       Buffer(count, network->n_hidden())});
  }
}

ConstRows Paths::draw(Key seed, int first_path) {
  const auto time = static_cast<std::size_t>(history(0).time());
  read(time);
  const float temperature =
      time < options_.prefix.rows ? 1 : static_cast<float>(options_.temperature);
  ConstRows above;
  for (std::size_t i = layers_.size(); i-- > 0;) {
    auto& [network, history, visible_bias, hidden_bias] = layers_[i];
    for (std::size_t path = 0; path < keys_.size(); ++path) {
      keys_[path] = derive(seed, first_path + path, time, i);
    }
    history.biases(visible_bias.all(), hidden_bias.all());
    const ConditionalRbm rbm = layers_[i].rbm();
    const Rows visible = history.next(Layer::visible);
    const Rows hidden = history.next(Layer::hidden);
    if (i + 1 == layers_.size()) {
      sampler_.draw(rbm, given_, temperature, keys_.data(), visible, hidden);
    } else {
      copy(hidden, above);
      ops().product(visible, rbm.visible_bias(), hidden, network.down());
      ops().sample(visible, visible, network.units(), temperature, {keys_.data(), 0});
      limit_guesses(visible);
    }
    if (!reads_states(network, options_)) rbm.hidden_probabilities(visible, hidden);
    history.advance();
    above = visible;
  }
  return above;
}

Eigen::ArrayXd Paths::log_probabilities(Enumeration& enumeration) const {
  const ConditionalRbm rbm = layers_.front().rbm();
  Eigen::ArrayXd result = Eigen::ArrayXd::Zero(rbm.rows());
  for (int i = 0; i < rbm.rows() && given_.rows > 0; ++i) {
    result[i] = enumeration.solve(rbm, i, given_.data) - enumeration.solve(rbm, i);
  }
  return result;
}

void Paths::read(std::size_t time) {
  const Network& network = layers_.front().network;
  if (network.n_inputs() > 0) {
    network.input_columns().read(options_.inputs, time, kInputs,
                                 history(0).next(Layer::inputs).data);
  }
  const Columns& columns = network.visible_columns();
  int missing = columns.size();
  if (time < options_.prefix.rows) {
    missing = columns.read(options_.prefix, time, kPrefix, frame_.all().data);
  } else if (options_.clamp.rows > 0) {
    missing = columns.read(options_.clamp, time - options_.prefix.rows, kClamp, frame_.all().data);
  }
  given_ = missing < columns.size() ? frame_.all() : Rows{};
}

}  // namespace trbm::core
