#include "inference/frame_sampler.hpp"

#include <algorithm>

#include "inference/expectation.hpp"

namespace trbm::core {
namespace {

constexpr double kExactDrawBudget = 20'000;  // Per frame; see Enumeration::cost.
constexpr double kFewestSweeps = 100, kMostSweeps = 1000;
constexpr int kWidestWarmFrame = 128;
constexpr double kDrawBudget = 3e7;  // Weights visited per frame.

/// Binary frames such as chords lie in deep modes, which chains leave only now and then.
int default_sweeps(const Network& network) {
  const double affordable = kDrawBudget / network.n_visible() / network.n_hidden();
  return static_cast<int>(network.visible_columns().any_gaussian()
                              ? kFewestSweeps
                              : std::clamp(affordable, kFewestSweeps, kMostSweeps));
}

/// In a wide frame, warmth turns on dozens of units at once, and leaves the chain in a state that
/// learning never saw.
bool starts_warm(const Network& network) {
  return !network.visible_columns().any_gaussian() && network.n_visible() <= kWidestWarmFrame;
}

}  // namespace

FrameSampler::FrameSampler(const Network& network, int capacity, bool tabulate,
                           std::optional<int> sweeps)
    : sweeps_(sweeps),
      enumeration_(network, kExactDrawBudget),
      gibbs_(network, capacity, tabulate) {}

void FrameSampler::draw(const ConditionalRbm& rbm, ConstRows observed, float temperature,
                        const Key* keys, Rows visible, Rows hidden) {
  const int rows = rbm.rows();
  const float* entries = observed.rows > 0 ? observed.row(0) : nullptr;
  const ConstRows clamped = observed.rows > 0 ? observed.repeat(0, rows) : observed;
  if (entries != nullptr && !row_of(observed, 0).isNaN().any()) {
    rbm.hidden_input(clamped, hidden);
    ops().sample(hidden, hidden, {}, temperature, {keys, 0});
  } else if (!sweeps_ && enumeration_.affords(entries)) {
    for (int i = 0; i < rows; ++i) {
      enumeration_.solve(rbm, i, entries, temperature);
      enumeration_.draw(keys[i], visible.row(i), hidden.row(i));
    }
  } else {
    for (int i = 0; i < rows; ++i) gibbs_.set_key(i, keys[i]);
    gibbs_.settle(rbm, sweeps_.value_or(default_sweeps(rbm.network())),
                  {.observed = clamped, .temperature = temperature}, starts_warm(rbm.network()));
    copy(visible, gibbs_.visible());
    gibbs_.hidden(hidden);
  }
  limit_guesses(visible);
  if (entries != nullptr) ops().clamp(visible, clamped);
}

}  // namespace trbm::core
