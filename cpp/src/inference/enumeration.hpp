#pragma once

#include <Eigen/Core>
#include <vector>

#include "model/conditional_rbm.hpp"
#include "support/random.hpp"

namespace trbm::core {

/// Exact answers about one frame's RBM, by listing every state of the hiddens or, where that is
/// cheaper, of the free visibles (which must then be binary). Each thread needs its own; nothing is
/// allocated after construction. All is in the model's units.
///
/// `observed` is a frame with NaN where an entry is free, or null if all are.
class Enumeration {
 public:
  /// The work of one solve(), roughly in nanoseconds; infinite beyond 2^22 states. It is highest
  /// with nothing observed. moments() costs as much again.
  static double cost(const Network& network, const float* observed = nullptr);

  /// Has room for every frame whose cost is at most `max_cost`, and for every complete frame. It
  /// reads the network afresh in each solve(), so the parameters may change between calls.
  Enumeration(const Network& network, double max_cost);

  bool affords(const float* observed = nullptr) const;

  /// The log of the sum, over the hiddens and the free visibles, of exp(-energy / temperature).
  /// solve(observed) - solve(nullptr) is the log-probability of the observed entries.
  double solve(const ConditionalRbm& rbm, int row, const float* observed = nullptr,
               float temperature = 1);

  // About the distribution of the last solve(). Any output may be null.

  /// E[v], Var[v] and E[h]. An observed entry has its own value and no variance.
  void moments(float* visible_mean, float* visible_variance, float* hidden_mean);
  /// One exact draw, with the hiddens as 0 or 1. Draws from different keys are independent.
  void draw(Key key, float* visible, float* hidden);

 private:
  const Network* network_;
  double max_cost_;
};

}  // namespace trbm::core
