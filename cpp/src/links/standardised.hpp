#pragma once

#include <cstddef>
#include <vector>

#include "model/network.hpp"
#include "support/job.hpp"
#include "trbm/data.hpp"

namespace trbm::core {

/// The training data's residuals under a network's tracker, a row for each frame of each sequence
/// in turn. Contrastive divergence does not change the tracker, so they are computed once for all
/// epochs, and a batch may start anywhere. The RBM plays no part: the tracker fills the gaps of its
/// own columns, and `means` those of the others. Outlying residuals are marked as missing.
struct Standardised {
  Standardised(const Network& network, const Data& data, const Eigen::ArrayXd& means, Job& job);

  std::size_t row(std::size_t sequence, std::size_t time) const { return starts[sequence] + time; }

  std::vector<std::size_t> starts;
  Matrix<float> residuals;
  Matrix<float> linked;        ///< What links read. Only untracked columns can be NaN.
  Matrix<float> below, above;  ///< See Intervals.
  std::vector<double> log_changes;
  std::vector<int> missing;
};

}  // namespace trbm::core
