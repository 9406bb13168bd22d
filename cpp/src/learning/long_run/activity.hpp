/// The moments by which long samples of events, such as spikes or notes, are compared with data.
#pragma once

#include <Eigen/Core>
#include <cmath>
#include <deque>
#include <utility>
#include <vector>

#include "sequence/paths.hpp"
#include "support/communicator.hpp"

namespace trbm::core {

/// 1 for the units that count events, which are mostly few, and 0 for the others.
Eigen::ArrayXd event_units(const Columns& columns);

/// Burst detection with hysteresis. A burst starts when the activity rises above `start`, and lasts
/// until it falls below `end`. A frame's activity is the sum of its events, as links read them,
/// smoothed over a few frames.
struct Thresholds {
  double start = HUGE_VAL, end = 0;
};

/// Sums over frames.
struct Activity {
  explicit Activity(int units) : events(Eigen::ArrayXd::Zero(units)), seen(events) {}
  Activity& operator+=(const Activity& other);
  void sum_over(const Communicator& communicator);

  Eigen::ArrayXd rates() const { return events / seen.max(1); }
  /// The mean activity as seen from an event: E[activity²] / E[activity].
  double busy_level() const { return squares / total; }
  Thresholds thresholds() const { return {(total / frames + busy_level()) / 2, total / frames}; }

  Eigen::ArrayXd events, seen;                         ///< For each unit, in the user's units.
  double frames = 0, total = 0, squares = 0;           ///< Of the activity.
  double quiet_frames = 0, bursts = 0, in_bursts = 0;  ///< The last is their activity.
};

/// Sums over the data of all ranks. The units' `means` scale up the activity of incomplete frames.
Activity activity_of_data(const Network& network, const Data& data, const Eigen::ArrayXd& means,
                          Thresholds thresholds, const Communicator& communicator);

/// Accumulates the Activity of one sequence, frame by frame.
class ActivityCounter {
 public:
  ActivityCounter(const Columns& columns, const Eigen::ArrayXd& means, Thresholds thresholds);
  /// The frame is in the model's units, and may have NaN.
  void add(const float* frame);
  /// Returns the sums so far, and starts new ones.
  Activity take() { return std::exchange(sums_, Activity(columns_->size())); }

 private:
  const Columns* columns_;
  Eigen::ArrayXd is_event_, means_, values_;
  Thresholds thresholds_;
  Activity sums_;
  double activity_ = 0;
  bool in_burst_ = false;
};

/// Groups of sampled paths that persist from round to round while the parameters change, like the
/// chains of persistent contrastive divergence. Each group takes its covariates from a different
/// part of the data.
class Rollouts {
 public:
  static constexpr int kLanes = 8;

  Rollouts(const Data& data, ActivityCounter counter, Key seed, Job& job)
      : data_(data), fresh_(std::move(counter)), seed_(seed), job_(job) {}

  /// Extends each path in the first `groups` by `frames`, and returns the activity of those frames.
  /// A new group first discards a burn-in.
  std::vector<Activity> run(const Network& network, const Effort& effort, int groups, int frames);

 private:
  void read_inputs(int group, std::size_t frames, Matrix<double>& inputs) const;

  const Data& data_;
  ActivityCounter fresh_;
  Key seed_;
  Job& job_;
  std::deque<Cursor> pasts_;
  std::deque<Matrix<double>> inputs_;
  std::vector<ActivityCounter> counters_;
};

}  // namespace trbm::core
