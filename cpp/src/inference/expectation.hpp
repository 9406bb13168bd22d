#pragma once

#include <cstdint>

#include "inference/enumeration.hpp"
#include "inference/gibbs.hpp"

namespace trbm::core {

/// Standardised values that the model makes up itself stay within this, so that unstable links
/// cannot overflow in a long gap or sample.
constexpr float kLargestGuess = 1e6F;
void limit_guesses(Rows frames, float limit = kLargestGuess);

/// E[v] and E[h] of conditional RBMs given their observed entries: exact where enumeration is
/// cheap, otherwise means over Gibbs chains that run until they agree. A frame's result follows
/// from its RBM, its entries and its time alone. Each thread needs its own; only the constructor
/// allocates.
class Expectation {
 public:
  explicit Expectation(const Network& network, Key seed = 0);

  /// For one row of `rbm`, which is frame `time` of its sequence. The other views have one row:
  /// `observed` has NaN where free, or is empty if all is, and `hidden` may be empty.
  void operator()(const ConditionalRbm& rbm, int row, ConstRows observed, std::uint64_t time,
                  Rows visible, Rows hidden);

 private:
  void average_chains(const ConditionalRbm& rbm, ConstRows observed, Rows visible, Rows hidden);
  bool is_steady(ConstRows observed, ConstRows mean, int sweeps);

  const Network* network_;
  Key seed_;
  int chains_, most_sweeps_;
  Enumeration enumeration_;
  Gibbs gibbs_;
  Buffer visible_sums_, visible_scratch_, hidden_sums_, hidden_scratch_;
};

}  // namespace trbm::core
