#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <optional>
#include "links/biases.hpp"
#include "links/residuals.hpp"

namespace trbm::core {

/// The recent frames of several sequences ("lanes") that advance together, one frame at a time:
/// sampled paths, particles, or a single stream. For each frame, call read(), use biases(), write
/// next(Side::visible) and next(Side::hidden), and then advance(). Only the constructor and the
/// first resampling allocate.
class Cursor final : public Past {
 public:
  Cursor(const Network& network, int lanes);

  const Network& network() const { return *network_; }
  int lanes() const { return lanes_; }
  /// The index of the next frame in its sequence.
  std::int64_t time(int /*lane*/ = 0) const override { return time_; }
  /// For 0 < lag <= the side's reach. Lanes share one row of inputs, which also has lag 0.
  ConstRows lagged(Side side, int lag) const override;
  void reset();

  /// These read frame t as the next one. Inputs are not read if the model has none.
  void read_inputs(const Frames& inputs, std::size_t t, const Origin& origin);
  void read_frame(const Frames& frames, std::size_t t, const Origin& origin);
  /// Reads the recording's inputs and frame at time().
  void read(const Recording& recording);
  /// The frame that was read: one row, with NaN for its missing() entries.
  ConstRows frame() const { return frame_.all(); }
  int missing() const { return missing_; }

  /// That frame as the RBMs see it, with residuals in the tracked columns. It has a row per lane.
  ConstRows observed();
  /// The log-Jacobian of the map to those residuals, and the intervals of the censored entries.
  double log_change(int lane) { return observed(), log_changes_[lane]; }
  Intervals intervals(int lane) { return observed(), all_intervals().slice(lane, 1); }

  /// The biases of the next frame's RBM, a row per lane.
  Biases biases();
  /// The location and scale of the tracked columns in the next frame.
  Expectations expected(int lane);
  Tracker& tracker() { return tracker_; }
  const Tracker& tracker() const { return tracker_; }

  /// Where the caller writes the next frame's units, as the RBMs see them.
  Rows next(Side side) { return rings_[side].at(time_); }
  /// Moves on one frame. Entries that were not read hold their means.
  void advance();
  /// Moves on one frame. Entries that were not read hold draws, and each lane has a random key.
  void advance_drawn(const Key* keys);
  /// Moves on one frame, given its values (not residuals) in place of next(Side::visible).
  void advance_with(ConstRows values, Unobserved unobserved);
  /// The frame that was just passed, as values and not as residuals.
  ConstRows values() { return is_tracked() ? values_.all() : written(Side::visible, 1); }

  /// What was written `age` frames ago, by the lanes as they were then.
  ConstRows written(Side side, int age) { return rings_[side].at(time_ - age); }
  /// Changes an earlier entry of a single lane, as far as any link still reads it.
  void revise(Side side, int age, int unit, float value);

  /// Lane i takes over the past of lane parents[i]. No frame is copied.
  void resample(std::span<const int> parents);
  /// Lane i takes over the time and the past of lane parents[i] of another cursor.
  void branch_from(const Cursor& other, std::span<const int> parents);
  /// The same with one parent for all.
  void branch_from(const Cursor& other, int parent) { branch_from(other, {&parent, 1}); }

  /// Saves or restores the state of a single lane. To restore it, the cursor must be new.
  void transfer(StateTransfer& state);

 private:
  /// The last `depth` frames of a side. A lane finds its row of a frame through `owners`.
  struct Ring {
    int first_row(std::int64_t time) const { return static_cast<int>(time % depth) * lanes; }
    Rows at(std::int64_t time) { return values.all().slice(first_row(time), lanes); }

    int depth = 1, lanes = 1;
    Buffer values, zeros;
    std::vector<int> owners;
  };

  bool is_tracked() const { return network_->layout().has_tracker(); }
  Intervals all_intervals() { return {below_.all(), above_.all()}; }
  /// Null if no frame was read since the inputs.
  const float* given() const { return has_frame_ ? frame_.all().data : nullptr; }
  void forget_next() { biases_are_current_ = expects_ = has_residuals_ = false; }
  void convert_next_to_values();
  void finish_frame(Unobserved unobserved);

  const Network* network_;
  int lanes_, missing_ = 0;
  std::int64_t time_ = 0;
  PerSide<Ring> rings_;
  Buffer frame_, visible_bias_, hidden_bias_;
  Tracker tracker_;
  std::optional<Tracker> spare_tracker_;  ///< For resampling.
  Buffer residuals_, below_, above_, values_;
  std::vector<double> log_changes_;
  bool biases_are_current_ = false, expects_ = false, has_frame_ = false, has_residuals_ = false;
  std::vector<int> all_lanes_;
  std::vector<int> spare_owners_;
};

}  // namespace trbm::core
