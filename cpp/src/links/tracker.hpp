/// The location and scale of the real columns, which follow from a sequence's past values alone:
///
///     value = location + scale · warp(residual)
///
/// The RBM models the residuals; links/residuals.hpp maps between the two. Outliers are handled
/// here and nowhere else: later frames read an isolated one as what was expected of it.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <utility>
#include "links/form.hpp"
#include "model/network.hpp"
#include "support/random.hpp"
#include "support/state.hpp"

namespace trbm::core {

/// What is expected of one tracked column in one frame.
struct Expectation {
  double location = 0;
  float scale = 1;
  float after_gap = 1;  ///< The factor by which filled values in the past have widened `scale`.
  float leak = 0;       ///< The probability of a value that the column's kind rules out.
};

/// What a frame holds in place of the entries that were not observed.
enum class Unobserved : std::uint8_t {
  filled,  ///< Their means. These update no running statistic, and they widen the next scale.
  drawn,   ///< Samples. These update the recent level and scale, but not the long-run ones.
};

/// Keeps the past of several lanes. Threads may work on different lanes at once. Only the
/// constructor allocates, and nothing if the network has no tracker.
class Tracker {
 public:
  Tracker(const Network& network, int lanes);

  /// Starts a new sequence.
  void reset(int lane);
  void copy_lane(int lane, const Tracker& other, int from);

  /// Finds the expectations for the next frame of `lanes`, for each of which `past` has a row.
  void expect(const Past& past, std::span<const int> lanes);
  /// One for each tracked column.
  std::span<const Expectation> expected(int lane) const {
    return std::span(expected_).subspan(lane * width(), width());
  }

  /// Moves a lane past the frame that was expected. `values` is the whole frame. `observed` has NaN
  /// where it was not observed, or is null if nothing was. Writes the tracked columns' `deviations`
  /// from their levels, which is what links read.
  void advance(int lane, const float* values, const float* observed, Unobserved unobserved,
               float* deviations);

  /// Replaces Expectation::after_gap, for a caller that knows the uncertainty of the filled values.
  void set_after_gap(int lane, int column, float factor) {
    Expectation& expected = expected_[entry(lane, column)];
    expected.scale *= factor / std::exchange(expected.after_gap, factor);
  }
  /// Changes the value that a tracked column had `age` frames ago, and returns by how much.
  float revise(int lane, int column, int age, float value);
  /// A tracked column's autoregressive weights for the next frame.
  const Eigen::ArrayXf& own_weights(int lane, int column) const;

  void transfer(StateTransfer& saved) {
    saved(states_, history_);
    for (const State& state : states_) require(state.age >= 0, "a column's age is negative");
  }

 private:
  struct State {
    RunningLevel level;
    RunningScale scale;
    float gap_variance = 1, leak = 0, last_observed = 0;
    /// The last error, and the smaller of the last two if they had the same sign.
    float last_error = 0, repeated_error = 0;
    std::int64_t age = 0;  ///< Frames since the start.
  };

  std::size_t width() const { return network_->tracking().columns.size(); }
  std::size_t entry(int lane, std::size_t column) const { return lane * width() + column; }
  /// A column's past values with outliers replaced, newest first. The ring buffer is stored twice
  /// in a row, so that any window of it is contiguous. A third copy has the values as observed.
  float* ring(int lane, std::size_t column) {
    return &history_[lane * starts_.back() + starts_[column]];
  }
  static int newest(const State& state, int depth) {
    return depth - 1 - static_cast<int>(state.age % depth);
  }

  void add_dense_links(const Past& past, std::span<const int> lanes);
  float outlier_weight(int lane, std::size_t column, double value);

  const Network* network_;
  int own_lag_ = 0, dense_lag_ = 0;
  std::vector<std::size_t> starts_{0};  ///< Of each column's rings within a lane's, and their end.
  std::vector<State> states_;
  std::vector<float> history_;
  std::vector<Expectation> expected_;
  Buffer sources_, linked_;
};

}  // namespace trbm::core
