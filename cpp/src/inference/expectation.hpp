#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "inference/enumeration.hpp"
#include "inference/gibbs.hpp"
#include "support/function_ref.hpp"

namespace trbm::core {

/// Standardised values that the model makes up itself stay within this, so that unstable links
/// cannot overflow in a long gap or sample.
constexpr float kLargestGuess = 1e6F;
void limit_guesses(Rows frames);

/// E[v] and E[h] of conditional RBMs given their observed entries: exact where enumeration is
/// cheap, otherwise means over Gibbs chains. A frame's result follows from its RBM, its entries and
/// its time alone. Each thread needs its own; only the constructor allocates.
class Expectation {
 public:
  explicit Expectation(const Network& network, Key seed = 0);

  /// `observed` has NaN where free, or is empty if all is. `hidden` may be empty. Row i is frame
  /// `time_of(i)` of its sequence.
  void operator()(const ConditionalRbm& rbm, ConstRows observed,
                  FunctionRef<std::uint64_t(int)> time_of, Rows visible, Rows hidden);

 private:
  /// How much sampling a frame gets.
  struct Effort {
    int chains, settling, averaged;
  };
  static Effort effort_for(const Network& network);

  ConstRows per_chain(ConstRows frames, std::vector<int>& list) const;
  void average_chains(const ConditionalRbm& rbm, ConstRows observed, Rows visible, Rows hidden);
  void write_means(ConstRows sums, Rows out) const;

  Key seed_;
  Effort effort_;
  int capacity_;  ///< In chains.
  Enumeration enumeration_;
  Gibbs gibbs_;
  std::vector<int> waiting_;  ///< The rows whose chains will run together.
  std::array<std::vector<int>, 3> lists_;
  Buffer visible_sum_, visible_scratch_, hidden_sum_, hidden_scratch_;
};

}  // namespace trbm::core
