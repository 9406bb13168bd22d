/// What one pass over the training data tells, agreed across ranks.
#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <optional>
#include <vector>

#include "learning/team.hpp"
#include "model/network.hpp"
#include "support/job.hpp"

namespace trbm::core {

/// Of each column's observed entries.
struct ColumnStatistics {
  Eigen::ArrayXd count, mean, stddev;
  Eigen::ArrayXd not_binary;  ///< How many are neither 0 nor 1.
  /// Of the values and their order, to recognise the same data again.
  std::uint64_t fingerprint = 0;
};

struct DataSummary {
  ColumnStatistics visible, inputs;
  double frames = 0, sequences = 0;
  std::optional<int> season;  ///< See find_season. It is sought only if the lags are left open.
};

/// The numbers of visible and input columns, which all sequences on all ranks must share.
Shape measure_columns(const Data& data, const Team& team);

DataSummary survey(const Data& data, const Shape& shape, const Team& team, Job& job);

/// Decides each column's kind unless `units` gives it, and standardises the Gaussian ones.
Columns visible_columns(const DataSummary& survey, const std::vector<Unit>& units,
                        const Data& data);
/// Standardises only the inputs that are far from unit scale, so that links read the rest as given.
Columns input_columns(const DataSummary& survey);

/// Refuses the first value that the network cannot read. A rank may have no frames.
void check_values(const Network& network, const Data& data, Job& job);

}  // namespace trbm::core
