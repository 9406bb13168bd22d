#include "learning/clamped_chains.hpp"

#include <algorithm>

#include "inference/expectation.hpp"

namespace trbm::core {
namespace {

constexpr int kFewestSweeps = 10;
/// In standard deviations. Unstable links would otherwise run away within a long gap.
constexpr float kFarthestGuess = 10;

}  // namespace

ClampedChains::ClampedChains(const Network& network, const Filter& filter, int sweeps, int threads)
    : network_(&network),
      filter_(&filter),
      sweeps_(std::max(sweeps, kFewestSweeps)),
      exact_(Enumeration::cost(network) <= kCheapDraw),
      scratch_(threads) {}

void ClampedChains::fill(const Gaps& gaps, Key key, Rows samples, int worker) {
  if (exact_) {
    enumerate(gaps, key, samples, scratch_[worker]);
  } else {
    run_chains(gaps, key, samples, scratch_[worker]);
  }
  limit_guesses(gaps.visible, kFarthestGuess);
  ops().clamp(gaps.visible, gaps.observed);
}

Key ClampedChains::key_of(const Gaps& gaps, int row, Key key) const {
  const Frame& frame = filter_->frame(gaps.frames[row]);
  return derive(key, frame.sequence, frame.time);
}

void ClampedChains::enumerate(const Gaps& gaps, Key key, Rows samples, Scratch& scratch) const {
  if (!scratch.enumeration) scratch.enumeration.emplace(*network_, kCheapDraw);
  Enumeration& enumeration = *scratch.enumeration;
  for (int i = 0; i < gaps.rbm.rows(); ++i) {
    enumeration.solve(gaps.rbm, i, gaps.observed.row(i));
    enumeration.moments(gaps.visible.row(i), nullptr, gaps.hidden.row(i));
    if (samples.data != nullptr) {
      enumeration.draw(key_of(gaps, i, key), samples.row(gaps.frames[i]), nullptr);
    }
  }
}

void ClampedChains::run_chains(const Gaps& gaps, Key key, Rows samples, Scratch& scratch) const {
  if (!scratch.gibbs) {
    scratch.gibbs.emplace(*network_, filter_->lanes(), false);
    scratch.means = Buffer(filter_->lanes(), network_->n_visible());
    scratch.probabilities = Buffer(filter_->lanes(), network_->n_hidden());
  }
  Gibbs& gibbs = *scratch.gibbs;
  const int n = gaps.rbm.rows(), burn_in = sweeps_ / 3;
  for (int i = 0; i < n; ++i) gibbs.set_key(i, key_of(gaps, i, key));
  gibbs.settle(gaps.rbm, burn_in, {.observed = gaps.observed});

  const float share = 1.F / static_cast<float>(sweeps_ - burn_in);
  const Rows probabilities = scratch.probabilities.top(n);
  set_zero(gaps.visible);
  set_zero(gaps.hidden);
  for (int sweep = burn_in; sweep < sweeps_; ++sweep) {
    gibbs.sweep(
        gaps.rbm,
        {.observed = gaps.observed, .mean_sum = gaps.visible, .scratch = scratch.means.top(n)});
    ops().sigmoid(probabilities, gibbs.hidden_input(), {});
    ops().mix(gaps.hidden, 1, gaps.hidden, share, probabilities);
  }
  ops().mix(gaps.visible, share, gaps.visible, 0, gaps.visible);
  if (samples.data != nullptr) copy(samples.select(gaps.frames, n), gibbs.visible());
}

}  // namespace trbm::core
