#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "model/network.hpp"
#include "support/job.hpp"
#include "support/random.hpp"
#include "trbm/queries.hpp"

namespace trbm::core {

/// One sequence to impute, or a segment of one, and where its results go.
struct ImputeTask {
  std::int64_t length() const { return static_cast<std::int64_t>(recording.frames.rows); }
  bool keeps(std::int64_t time) const { return time >= first_kept && time < end_kept; }

  /// Records a missing entry's posterior, given in the model's units.
  void write(std::int64_t time, int unit, double mean, double variance, double leak = 0) const {
    if (!keeps(time)) return;
    network.columns().write_posterior(unit, mean, variance, result.mean.row(first_row + time),
                                      result.stddev.row(first_row + time), leak);
  }

  /// An embedded column's label cannot be read from a mean vector, so it is the most frequent draw.
  void write_label(std::int64_t time, const Labels& labels, const Eigen::ArrayXd& votes) const {
    if (!keeps(time)) return;
    Eigen::Index label = 0;
    result.stddev(first_row + time, labels.column()) =
        std::max(1 - votes.maxCoeff(&label) / votes.sum(), 0.0);
    result.mean(first_row + time, labels.column()) = static_cast<double>(label);
  }

  const Network& network;
  Recording recording;
  std::size_t first_row;
  int lookahead;
  Key seed;
  Imputation& result;
  Job& job;
  std::int64_t first_kept, end_kept;  ///< Other frames belong to other tasks.
};

/// The places of a frame that hold NaN, or of those that do not.
inline std::vector<int> places_where_missing(ConstRows frame, bool missing = true) {
  std::vector<int> places;
  for (int i = 0; i < frame.cols; ++i) {
    if (std::isnan(frame.data[i]) == missing) places.push_back(i);
  }
  return places;
}

}  // namespace trbm::core
