#include "inference/expectation.hpp"

#include <algorithm>
#include <cmath>

namespace trbm::core {
namespace {

constexpr double kEnumerationBudget = 100'000;  // Per frame; see Enumeration::cost.
constexpr int kFewestChains = 8, kMostChains = 32;
constexpr int kFirstRound = 10, kLongestChain = 160;
// In weights visited: by one sweep of all of a frame's chains, and by all of their sweeps.
constexpr double kSweepBudget = 2e6, kFrameBudget = 1.5e8;
/// Chains stop when their noise adds less than this share to the squared error of a prediction.
constexpr float kNoiseShare = 0.01F;

double n_weights(const Network& network) {
  return static_cast<double>(network.n_visible()) * network.n_hidden();
}

int within(double value, int least, int most) {
  return static_cast<int>(std::clamp<double>(value, least, most));
}

void write_mean(Rows out, ConstRows sums, int sweeps) {
  set_zero(out);
  ops().add_rows(out.row(0), sums);
  row_of(out, 0) /= static_cast<float>(sums.rows * sweeps);
}

}  // namespace

void limit_guesses(Rows frames, float limit) {
  for (int i = 0; i < frames.rows; ++i) {
    row_of(frames, i) = row_of(frames, i).max(-limit).min(limit);
  }
}

Expectation::Expectation(const Network& network, Key seed)
    : network_(&network),
      seed_(seed),
      chains_(within(kSweepBudget / n_weights(network), kFewestChains, kMostChains)),
      most_sweeps_(within(kFrameBudget / n_weights(network) / chains_, 0, kLongestChain)),
      enumeration_(network, kEnumerationBudget),
      gibbs_(network, chains_, chains_ >= kernels::kRowsToTabulate),
      visible_sums_(chains_, network.n_visible()),
      visible_scratch_(chains_, network.n_visible()),
      hidden_sums_(chains_, network.n_hidden()),
      hidden_scratch_(chains_, network.n_hidden()) {}

void Expectation::operator()(const ConditionalRbm& rbm, int row, ConstRows observed,
                             std::uint64_t time, Rows visible, Rows hidden) {
  const float* entries = observed.rows > 0 ? observed.row(0) : nullptr;
  if (enumeration_.affords(entries)) {
    enumeration_.solve(rbm, row, entries);
    enumeration_.moments(visible.row(0), nullptr, hidden.rows > 0 ? hidden.row(0) : nullptr);
  } else {
    for (int chain = 0; chain < chains_; ++chain) gibbs_.set_key(chain, derive(seed_, time, chain));
    average_chains(rbm.repeat(row, chains_), observed, visible, hidden);
  }
  limit_guesses(visible);
  if (entries != nullptr) ops().clamp(visible, observed);
}

/// Each round is as long as all that came before it, and only the last one counts.
void Expectation::average_chains(const ConditionalRbm& rbm, ConstRows observed, Rows visible,
                                 Rows hidden) {
  SweepOptions options{.observed = observed.rows > 0 ? observed.repeat(0, chains_) : observed};
  gibbs_.settle(rbm, kFirstRound, options);
  options.mean_sum = visible_sums_.all();
  options.scratch = visible_scratch_.all();
  options.keep_visible = false;
  for (int sweeps = kFirstRound;; sweeps *= 2) {
    set_zero(visible_sums_.all());
    set_zero(hidden_sums_.all());
    for (int sweep = 0; sweep < sweeps; ++sweep) {
      gibbs_.sweep(rbm, options);
      if (hidden.rows == 0) continue;
      ops().sigmoid(hidden_scratch_.all(), gibbs_.hidden_input(), {});
      ops().mix(hidden_sums_.all(), 1, hidden_sums_.all(), 1, hidden_scratch_.all());
    }
    write_mean(visible, visible_sums_.all(), sweeps);
    if (hidden.rows > 0) write_mean(hidden, hidden_sums_.all(), sweeps);
    if (4 * sweeps > most_sweeps_ || is_steady(observed, visible, sweeps)) return;
  }
}

/// Compares the spread of the chains' means with the variance of the free entries.
bool Expectation::is_steady(ConstRows observed, ConstRows mean, int sweeps) {
  const Rows deviations = visible_scratch_.all(), squares = visible_sums_.top(1);
  ops().mix(deviations, 1.F / static_cast<float>(sweeps), visible_sums_.all(), -1,
            mean.repeat(0, chains_));
  ops().multiply(deviations, deviations, deviations);
  write_mean(squares, deviations, 1);
  float spread = 0, variance = 0;
  for (int i = 0; i < mean.cols; ++i) {
    if (observed.rows > 0 && !std::isnan(observed.row(0)[i])) continue;
    const float p = mean.row(0)[i];
    spread += squares.data[i];
    variance += network_->visible_columns().is_gaussian(i)
                    ? 1 / network_->precision().data[i] + squares.data[i]
                    : p * (1 - p);
  }
  return spread <= kNoiseShare * variance * static_cast<float>(chains_ - 1);
}

}  // namespace trbm::core
