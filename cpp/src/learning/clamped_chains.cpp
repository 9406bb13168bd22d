#include "learning/clamped_chains.hpp"

#include <algorithm>

namespace trbm::core {
namespace {

constexpr int kFewestSweeps = 10;
/// In standard deviations. Unstable links would otherwise run away within a long gap.
constexpr float kFarthestGuess = 10;

void keep_near(Rows visible) {
  for (int i = 0; i < visible.rows; ++i) {
    row_of(visible, i) = row_of(visible, i).max(-kFarthestGuess).min(kFarthestGuess);
  }
}

}  // namespace

ClampedChains::ClampedChains(const Network& network, const Filter& filter, int sweeps, int threads)
    : network_(&network),
      filter_(&filter),
      sweeps_(std::max(sweeps, kFewestSweeps)),
      scratch_(threads) {}

void ClampedChains::fill(const Gaps& gaps, Key key, Rows samples, int worker) {
  Scratch& scratch = scratch_[worker];
  if (scratch.keys.empty()) {
    const int lanes = filter_->lanes(), v = network_->n_visible(), h = network_->n_hidden();
    scratch = {Buffer(lanes, v), Buffer(lanes, v),    Buffer(lanes, h),
               Buffer(lanes, h), BitBuffer(lanes, h), std::vector<Key>(lanes)};
  }
  const int n = gaps.rbm.rows();
  for (int i = 0; i < n; ++i) {
    const Frame& frame = filter_->frame(gaps.frames[i]);
    scratch.keys[i] = derive(key, frame.sequence, frame.time);
  }
  if (Enumeration::cost(*network_) <= kCheapDraw) {
    enumerate(gaps, samples, scratch);
  } else {
    run_chains(gaps, samples, scratch);
  }
  keep_near(gaps.visible);
  ops().clamp(gaps.visible, gaps.observed);
}

void ClampedChains::enumerate(const Gaps& gaps, Rows samples, Scratch& scratch) const {
  if (!scratch.enumeration) scratch.enumeration.emplace(*network_, kCheapDraw);
  Enumeration& enumeration = *scratch.enumeration;
  for (int i = 0; i < gaps.rbm.rows(); ++i) {
    enumeration.solve(gaps.rbm, i, gaps.observed.row(i));
    enumeration.moments(gaps.visible.row(i), nullptr, gaps.hidden.row(i));
    if (samples.data != nullptr) {
      enumeration.draw(scratch.keys[i], samples.row(gaps.frames[i]), nullptr);
    }
  }
}

void ClampedChains::run_chains(const Gaps& gaps, Rows samples, Scratch& scratch) const {
  const int n = gaps.rbm.rows();
  Chains chains{scratch.visible.top(n), scratch.hidden_input.top(n), scratch.hidden.top(n),
                scratch.keys.data(), false};
  ops().means(chains.visible, gaps.rbm.visible_bias(), network_->units());
  ops().clamp(chains.visible, gaps.observed);
  gaps.rbm.hidden_input(chains.visible, chains.hidden_input);

  const int burn_in = sweeps_ / 3;
  for (int sweep = 0; sweep < burn_in; ++sweep) gaps.rbm.sweep(chains, {.observed = gaps.observed});
  const float share = 1.F / static_cast<float>(sweeps_ - burn_in);
  const Rows probabilities = scratch.probabilities.top(n);
  set_zero(gaps.visible);
  set_zero(gaps.hidden);
  for (int sweep = burn_in; sweep < sweeps_; ++sweep) {
    gaps.rbm.sweep(
        chains,
        {.observed = gaps.observed, .mean_sum = gaps.visible, .scratch = scratch.means.top(n)});
    ops().sigmoid(probabilities, chains.hidden_input, {});
    ops().mix(gaps.hidden, 1, gaps.hidden, share, probabilities);
  }
  ops().mix(gaps.visible, share, gaps.visible, 0, gaps.visible);
  if (samples.data != nullptr) copy(samples.select(gaps.frames, n), chains.visible);
}

}  // namespace trbm::core
