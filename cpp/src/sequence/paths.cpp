#include "sequence/paths.hpp"

#include "model/access.hpp"
#include "sequence/online.hpp"

namespace trbm::core {
namespace {

/// These chains use means for the visibles, which adds no noise, so they mix in few sweeps.
constexpr int kGreySweeps = 20;
/// A random counter that is higher than any that a Gibbs chain uses.
constexpr std::uint64_t kAfterAnyChain = std::uint64_t{1} << 32;

}  // namespace

History history_of(const Network& network, const SampleOptions& options) {
  const bool matters =
      network.kind() != Kind::rtrbm && network.layout().has_link_from(Side::hidden);
  if (!matters) return History::filtered;
  return options.history.value_or(network.grey().empty() ? History::sampled : History::filtered);
}

Paths::Paths(const Model& model, const SampleOptions& options, int count, Solver& solver,
             const Guide* guide, const Corrections* corrections)
    : options_(options), solver_(solver), guide_(guide), keys_(count) {
  for (const auto& network : Access::layers(model)) layers_.emplace_back(*network, count);
  const Network& top = layers_.back().network();
  if (guide != nullptr) tilted_ = Layers(top, count);
  if (corrections != nullptr) bridge_.emplace(*corrections);
  if (!top.grey().empty()) grey_chains_.emplace(top, count, false, nullptr);
}

ConstRows Paths::draw(Key seed, int first_path) {
  const auto time = static_cast<std::size_t>(cursor(0).time());
  const ConstRows given = read_given(cursor(0), options_);
  const float temperature =
      time < options_.prefix.rows ? 1 : static_cast<float>(options_.temperature);
  ConstRows above;
  for (std::size_t i = layers_.size(); i-- > 0;) {
    Cursor& layer = layers_[i];
    for (std::size_t path = 0; path < keys_.size(); ++path) {
      keys_[path] = derive(seed, first_path + path, time, i);
    }
    const ConditionalRbm rbm = next_rbm(layer);
    const ConditionalRbm guided =
        guide_ != nullptr ? guide_->tilt(rbm, layer.time(), temperature, tilted_) : rbm;
    const Rows visible = layer.next(Side::visible), hidden = layer.next(Side::hidden);
    const bool is_top = i + 1 == layers_.size();
    if (!layer.network().grey().empty()) {
      is_top ? run_grey_chains(layer, guided, given, temperature) : copy(hidden, above);
      emit_grey(layer, guided, given, temperature);
    } else if (is_top) {
      solver_.draw(guided, given, keys_.data(), visible, hidden, temperature);
    } else {
      copy(hidden, above);
      rbm.sample_visibles(hidden, temperature, {keys_.data(), 0}, visible);
      finish_guesses(visible, {});
    }
    if (history_of(layer.network(), options_) == History::filtered) {
      rbm.hidden_probabilities(visible, hidden);
    }
    bridge_
        ? bridge_->advance(layer, history_of(layer.network(), options_), temperature, keys_.data())
        : layer.advance_drawn(keys_.data());
    above = layer.values();
  }
  return above;
}

/// Runs the Gibbs chain that training used for greyscale data, with means for the visibles. It
/// starts from the previous frame if a link reads that.
void Paths::run_grey_chains(Cursor& layer, const ConditionalRbm& rbm, ConstRows given,
                            float temperature) {
  const Network& network = layer.network();
  const Rows visible = layer.next(Side::visible);

  if (layer.time() > 0 && network.layout().has_link_from(Side::visible)) {
    copy(visible, layer.lagged(Side::visible, 1));
  } else {
    network.columns().means(visible, rbm.visible_bias);
  }
  finish_guesses(visible, given);
  grey_chains_->start(rbm, visible, given, keys_.data(), visible);
  for (int sweeps = options_.gibbs_steps.value_or(kGreySweeps); sweeps > 0; --sweeps) {
    grey_chains_->sweep({.sample_visible = false, .temperature = temperature});
  }
  grey_chains_->hidden_states(layer.next(Side::hidden));
}

/// The visibles given the hiddens: means for the grey units, and draws for the others.
void Paths::emit_grey(Cursor& layer, const ConditionalRbm& rbm, ConstRows given,
                      float temperature) {
  const Rows visible = layer.next(Side::visible), hidden = layer.next(Side::hidden);
  Buffer means(visible.rows, visible.cols);
  rbm.visible_means(hidden, means.all());
  rbm.sample_visibles(hidden, temperature, {keys_.data(), kAfterAnyChain}, visible);
  for (int path = 0; path < visible.rows; ++path) {
    for (const int i : layer.network().grey()) visible.row(path)[i] = means.all().row(path)[i];
  }
  finish_guesses(visible, given);
}

ConstRows read_given(Cursor& cursor, const SampleOptions& options) {
  const auto time = static_cast<std::size_t>(cursor.time());
  cursor.read_inputs(options.inputs, time, kInputs);
  if (time < options.prefix.rows) {
    cursor.read_frame(options.prefix, time, kPrefix);
  } else if (options.clamp.rows > 0) {
    cursor.read_frame(options.clamp, time - options.prefix.rows, kClamp);
  } else {
    return {};
  }
  return cursor.missing() < cursor.frame().cols ? cursor.observed() : ConstRows{};
}

}  // namespace trbm::core
