#pragma once

#include <Eigen/Core>
#include <span>

namespace trbm::core {

/// How many equal weights would be as good as these, which sum to 1.
inline double effective_size(const Eigen::ArrayXd& shares) { return 1 / shares.square().sum(); }

/// Weights that sum to 1, from their logarithms.
inline Eigen::ArrayXd shares_of(const Eigen::ArrayXd& log_weights) {
  const Eigen::ArrayXd weights = (log_weights - log_weights.maxCoeff()).exp();
  return weights / weights.sum();
}

/// Systematic resampling, for an `offset` that is uniform in [0, 1).
inline void choose_parents(const Eigen::ArrayXd& shares, double offset, std::span<int> parents) {
  const auto count = static_cast<double>(parents.size());
  double covered = shares[0];
  int parent = 0;
  for (int& chosen : parents) {
    while (covered * count < offset && parent + 1 < shares.size()) covered += shares[++parent];
    chosen = parent;
    ++offset;
  }
}

}  // namespace trbm::core
