#pragma once

#include <vector>

#include "model/conditional_rbm.hpp"

namespace trbm::core {

/// Gibbs chains with memory of their own, for up to `capacity` RBMs at once.
class Gibbs {
 public:
  /// See Kernels::bit_product for `tabulate`.
  Gibbs(const Network& network, int capacity, bool tabulate);

  void set_key(int chain, Key key) { keys_[chain] = key; }
  /// Starts a chain for each row of `rbm`, at the means of its visible biases, and runs it for
  /// `sweeps`. Chains that start `warm` and cool down leave shallow modes more readily.
  void settle(const ConditionalRbm& rbm, int sweeps, const SweepOptions& options,
              bool warm = false);
  void sweep(const ConditionalRbm& rbm, const SweepOptions& options) {
    rbm.sweep(chains_, options);
  }

  ConstRows visible() const { return chains_.visible; }
  ConstRows hidden_input() const { return chains_.hidden_input; }
  /// The states, as 0 and 1, from which the visibles were drawn.
  void hidden(Rows out) const;

 private:
  Buffer visible_, hidden_input_;
  BitBuffer hidden_, visible_states_;
  std::vector<Key> keys_;
  Chains chains_{};
};

}  // namespace trbm::core
