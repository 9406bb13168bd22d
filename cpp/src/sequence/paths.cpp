#include "sequence/paths.hpp"

#include "model/access.hpp"
#include "sequence/online.hpp"

namespace trbm::core {

History history_of(const Network& network, const SampleOptions& options) {
  const bool matters =
      network.kind() != Kind::rtrbm && network.layout().has_link_from(Side::hidden);
  if (!matters) return History::filtered;
  return options.history.value_or(network.grey().empty() ? History::sampled : History::filtered);
}

Paths::Paths(const Model& model, const SampleOptions& options, int count, Solver& solver)
    : options_(options), solver_(solver), keys_(count) {
  for (const auto& network : Access::layers(model)) layers_.emplace_back(*network, count);
}

ConstRows Paths::draw(Key seed, int first_path) {
  const auto time = static_cast<std::size_t>(cursor(0).time());
  const ConstRows given = read(time);
  const float temperature =
      time < options_.prefix.rows ? 1 : static_cast<float>(options_.temperature);
  ConstRows above;
  for (std::size_t i = layers_.size(); i-- > 0;) {
    Cursor& layer = layers_[i];
    for (std::size_t path = 0; path < keys_.size(); ++path) {
      keys_[path] = derive(seed, first_path + path, time, i);
    }
    const ConditionalRbm rbm = next_rbm(layer);
    const Rows visible = layer.next(Side::visible), hidden = layer.next(Side::hidden);
    if (i + 1 == layers_.size()) {
      solver_.draw(rbm, given, keys_.data(), visible, hidden, temperature);
    } else {
      copy(hidden, above);
      rbm.sample_visibles(hidden, temperature, {keys_.data(), 0}, visible);
      finish_guesses(visible, {});
    }
    if (history_of(layer.network(), options_) == History::filtered) {
      rbm.hidden_probabilities(visible, hidden);
    }
    layer.advance_drawn();
    above = visible;
  }
  return above;
}

ConstRows Paths::read(std::size_t time) {
  Cursor& lowest = cursor(0);
  lowest.read_inputs(options_.inputs, time, kInputs);
  if (time < options_.prefix.rows) {
    lowest.read_frame(options_.prefix, time, kPrefix);
  } else if (options_.clamp.rows > 0) {
    lowest.read_frame(options_.clamp, time - options_.prefix.rows, kClamp);
  } else {
    return {};
  }
  return lowest.missing() < lowest.frame().cols ? lowest.frame() : ConstRows{};
}

}  // namespace trbm::core
