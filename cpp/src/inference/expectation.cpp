#include "inference/expectation.hpp"

#include <algorithm>

namespace trbm::core {
namespace {

constexpr double kEnumerationBudget = 100'000;  // Per frame; see Enumeration::cost.
constexpr int kChainsTogether = 64;
constexpr double kWeightsVisited = 1 << 20;  // By one sweep of all of a frame's chains.

}  // namespace

void limit_guesses(Rows frames) {
  for (int i = 0; i < frames.rows; ++i) {
    row_of(frames, i) = row_of(frames, i).max(-kLargestGuess).min(kLargestGuess);
  }
}

Expectation::Effort Expectation::effort_for(const Network& network) {
  const double weights = static_cast<double>(network.n_visible()) * network.n_hidden();
  return {static_cast<int>(std::clamp(kWeightsVisited / weights, 4.0, 32.0)), 12, 20};
}

Expectation::Expectation(const Network& network, Key seed)
    : seed_(seed),
      effort_(effort_for(network)),
      capacity_(kChainsTogether / effort_.chains * effort_.chains),
      enumeration_(network, kEnumerationBudget),
      gibbs_(network, capacity_, true),
      visible_sum_(capacity_, network.n_visible()),
      visible_scratch_(capacity_, network.n_visible()),
      hidden_sum_(capacity_, network.n_hidden()),
      hidden_scratch_(capacity_, network.n_hidden()) {
  waiting_.reserve(capacity_);
  for (std::vector<int>& list : lists_) list.resize(capacity_);
}

void Expectation::operator()(const ConditionalRbm& rbm, ConstRows observed,
                             FunctionRef<std::uint64_t(int)> time_of, Rows visible, Rows hidden) {
  waiting_.clear();
  int chains = 0;
  for (int i = 0; i < rbm.rows(); ++i) {
    const float* entries = observed.rows > 0 ? observed.row(i) : nullptr;
    if (enumeration_.affords(entries)) {
      enumeration_.solve(rbm, i, entries);
      enumeration_.moments(visible.row(i), nullptr, hidden.rows > 0 ? hidden.row(i) : nullptr);
    } else {
      waiting_.push_back(i);
      for (int chain = 0; chain < effort_.chains; ++chain) {
        gibbs_.set_key(chains++, derive(seed_, time_of(i), chain));
      }
    }
    if (chains == capacity_ || (chains > 0 && i + 1 == rbm.rows())) {
      average_chains(rbm, observed, visible, hidden);
      waiting_.clear();
      chains = 0;
    }
  }
  limit_guesses(visible);
  if (observed.rows > 0) ops().clamp(visible, observed);
}

/// Each waiting row, once for each of its chains.
ConstRows Expectation::per_chain(ConstRows frames, std::vector<int>& list) const {
  if (frames.rows == 0) return frames;
  auto end = list.begin();
  for (const int row : waiting_) {
    end = std::fill_n(end, effort_.chains, frames.index != nullptr ? frames.index[row] : row);
  }
  return frames.select(list.data(), static_cast<int>(end - list.begin()));
}

void Expectation::average_chains(const ConditionalRbm& rbm, ConstRows observed, Rows visible,
                                 Rows hidden) {
  const ConditionalRbm chains(rbm.network(), per_chain(rbm.visible_bias(), lists_[0]),
                              per_chain(rbm.hidden_bias(), lists_[1]));
  SweepOptions options{.observed = per_chain(observed, lists_[2])};
  gibbs_.settle(chains, effort_.settling, options);

  options.mean_sum = visible_sum_.top(chains.rows());
  options.scratch = visible_scratch_.top(chains.rows());
  const Rows hidden_sum = hidden_sum_.top(chains.rows());
  const Rows probabilities = hidden_scratch_.top(chains.rows());
  set_zero(options.mean_sum);
  set_zero(hidden_sum);
  for (int sweep = 0; sweep < effort_.averaged; ++sweep) {
    gibbs_.sweep(chains, options);
    if (hidden.rows == 0) continue;
    ops().sigmoid(probabilities, gibbs_.hidden_input(), {});
    ops().mix(hidden_sum, 1, hidden_sum, 1, probabilities);
  }
  write_means(options.mean_sum, visible);
  if (hidden.rows > 0) write_means(hidden_sum, hidden);
}

void Expectation::write_means(ConstRows sums, Rows out) const {
  int first = 0;
  for (const int row : waiting_) {
    row_of(out, row).setZero();
    ops().add_rows(out.row(row), sums.slice(first, effort_.chains));
    row_of(out, row) /= static_cast<float>(effort_.chains * effort_.averaged);
    first += effort_.chains;
  }
}

}  // namespace trbm::core
