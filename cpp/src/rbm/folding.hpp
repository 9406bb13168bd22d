#pragma once

#include <span>
#include <vector>

#include "rbm/conditional_rbm.hpp"

namespace trbm::core {

/// One frame's RBM, reduced to one over its free visibles alone.
///
/// Write v = anchor + r, where the anchor is the entry if it is observed, a_t for a free
/// Gaussian unit, and otherwise 0. The anchor moves into the hidden bias. That can be huge and
/// cancel when a variance is small, so it is summed in double precision. Only the constructor
/// allocates.
struct FoldedRbm {
  /// The free units of one kind, which are those of `free` from `first` on.
  struct Part {
    const Units* units;
    int first;
    std::span<const int> places;
  };

  explicit FoldedRbm(const Network& network);

  /// `observed` has NaN where an entry is free, or is null if all are.
  void fold(const ConditionalRbm& rbm, int row, const float* observed);

  std::vector<int> free;  ///< Kind by kind; the first `n_tabled` have no closed form.
  int n_tabled = 0;
  std::vector<Part> parts;  ///< Only the kinds that have free units.
  Eigen::ArrayXf anchor;
  Eigen::ArrayXf visible_bias;  ///< Of r.
  Eigen::ArrayXd hidden_bias;
  /// The observed entries' term of the log partition function, which the reduced RBM omits.
  double log_weight = 0;
};

}  // namespace trbm::core
