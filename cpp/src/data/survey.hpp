/// Column statistics from one pass over the training data, summed over all ranks.
#pragma once

#include <Eigen/Core>
#include <cstdint>

#include "model/layout.hpp"
#include "support/communicator.hpp"
#include "support/job.hpp"

namespace trbm::core {

/// Statistics of each column's observed entries.
struct ColumnStatistics {
  Eigen::ArrayXd count, mean, stddev;
  Eigen::ArrayXd not_binary;  ///< How many are neither 0 nor 1.
  /// A hash of the values and their order, to recognise the same data again.
  std::uint64_t fingerprint = 0;
};

struct DataSummary {
  ColumnStatistics visible, inputs;
  double frames = 0;
};

/// The numbers of visible and input columns, which all sequences on all ranks must share.
Shape measure_columns(const Data& data, const Communicator& communicator);

DataSummary survey(const Data& data, const Shape& shape, const Communicator& communicator,
                   Job& job);

/// Calls `visit` for every frame, in parallel and in no particular order.
void for_each_frame(const Data& data, Job& job,
                    FunctionRef<void(std::size_t sequence, std::size_t time, int worker)> visit);

}  // namespace trbm::core
