/// Reduces one frame's RBM to one over its free visibles alone, whose Gaussian units have mean
/// zero.
///
/// Write v = anchor + r, where the anchor is the entry if it is observed, a_t for a free Gaussian
/// unit and 0 for a free binary one. The anchor moves into the hidden bias and a constant. These
/// can be huge and cancel when a variance is small, so they are summed in double precision.
#pragma once

#include <cmath>

#include "model/conditional_rbm.hpp"

namespace trbm::core {

/// `observed` has NaN where an entry is free, or is null if all are.
inline bool is_free(const float* observed, int i) {
  return observed == nullptr || std::isnan(observed[i]);
}

inline float anchor_of(const Columns& columns, const float* visible_bias, const float* observed,
                       int i) {
  if (!is_free(observed, i)) return observed[i];
  return columns.is_gaussian(i) ? visible_bias[i] : 0;
}

/// Writes the reduced RBM's hidden bias and returns what its log partition function lacks. That
/// includes the Gaussian integrals' sqrt(2 pi s), at the given temperature.
double fold(const ConditionalRbm& rbm, int row, const float* observed, double temperature,
            Eigen::ArrayXd& hidden_bias);

}  // namespace trbm::core
