/// Gaussian columns that are missing for long stretches, such as a sensor that ran for one season.
///
/// Within such a gap the column is whatever the model makes of it. Left to the likelihood, it
/// becomes one more hidden unit that serves the other columns, and its fills lose their meaning or
/// run away. So a patchy column learns only where it is observed, and other columns do not learn to
/// read it. Its own links get a penalty, since its fills compound their errors frame after frame.
#pragma once

#include <Eigen/Core>
#include <span>
#include <vector>

#include "learning/gradient_tiles.hpp"
#include "learning/team.hpp"

namespace trbm::core {

class PatchyColumns {
 public:
  PatchyColumns() = default;
  /// Finds them. The data must have passed check_values.
  PatchyColumns(const Network& network, const Data& data, const Team& team, Job& job);

  std::span<const int> columns() const { return columns_; }

  /// Changes a link's gradient, summed over `frames`, before an optimiser with `decay` takes it.
  void restrain(const Network& network, const Region& region, Rows sum, float frames,
                float decay) const;

 private:
  std::vector<int> columns_;
  std::vector<float> penalties_;
  /// Patchy × all columns: the share of the second's observed frames that have the first too.
  Eigen::ArrayXXd overlaps_;
};

}  // namespace trbm::core
