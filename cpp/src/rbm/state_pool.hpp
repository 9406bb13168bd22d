#pragma once

#include <cstdint>
#include <vector>

#include "support/buffer.hpp"

namespace trbm::core {

/// The visible states that the chains of one binary RBM have visited. Only the constructor
/// allocates.
///
/// Gibbs chains take hundreds of sweeps to pass between deep modes, but free energies give the
/// exact probability ratio of any two states. So before its means are taken, a chain whose state
/// other chains have visited may jump to any of their states, in proportion to its probability.
/// That is a Gibbs step restricted to a set which does not depend on the chain itself. The jump is
/// then undone, or all chains would collect in the first mode to be found.
class StatePool {
 public:
  /// It borrows `up`.
  StatePool(ConstRows up, int chains);

  void clear();
  /// Records each chain's state, a row each. A full pool ignores new states.
  void add(Bits states);
  /// Makes the jumps in `states`, which must be those of the last add(), given the RBM's biases.
  /// Returns how many chains were in a state that another had also visited.
  int jump(Bits states, const float* visible_bias, const float* hidden_bias, Draw draw);

  void jump_back(Bits states) const;

 private:
  static constexpr int kNone = -1;

  void weigh_new_entries(const float* visible_bias, const float* hidden_bias);

  ConstRows up_;
  std::ptrdiff_t stride_;
  std::vector<int> slots_;   ///< A hash table of entries.
  std::vector<int> places_;  ///< Per chain: its entry, or kNone.

  // Per entry.
  std::vector<std::uint32_t> words_;
  std::vector<int> owners_;     ///< The only chain that has been there, or kNone.
  std::vector<double> totals_;  ///< The cumulative sum of the unnormalised probabilities.
  double peak_ = 0;             ///< The largest log-weight, which the weights are relative to.
  Buffer inputs_, transposed_;
};

}  // namespace trbm::core
