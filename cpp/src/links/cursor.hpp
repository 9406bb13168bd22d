#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "links/biases.hpp"

namespace trbm::core {

/// The past of lanes that move in lockstep: sampled paths, particles, or one stream. For each
/// frame: read(), ask for biases(), write next(visible) and next(hidden), then advance(). Only the
/// constructor allocates.
class Cursor final : public Past {
 public:
  Cursor(const Network& network, int lanes);

  const Network& network() const { return *network_; }
  int lanes() const { return lanes_; }
  /// Of the next frame.
  std::int64_t time(int /*lane*/ = 0) const override { return time_; }
  /// For 0 < lag <= the side's reach. Lanes share one row of inputs, which also has lag 0.
  ConstRows lagged(Side side, int lag) const override;
  void reset();

  /// Take in frame t as the next one. Inputs are not read if the model has none.
  void read_inputs(const Frames& inputs, std::size_t t, const Origin& origin);
  void read_frame(const Frames& frames, std::size_t t, const Origin& origin);
  /// Both, at time().
  void read(const Recording& recording);
  /// The frame that was read: one row, with NaN for its missing() entries.
  ConstRows frame() const { return frame_.all(); }
  int missing() const { return missing_; }

  /// Of the next frame, a row per lane.
  /// In an opening they have met the frame, if one was read since the inputs.
  Biases biases();
  /// Where the next frame goes.
  Rows next(Side side) { return rings_[side].at(time_); }
  void advance();
  /// The same, after the entries that were not read have been drawn from the RBMs.
  void advance_drawn();
  /// What was written `age` frames ago, by the lanes as they were then.
  ConstRows written(Side side, int age) { return rings_[side].at(time_ - age); }
  /// Changes an entry of a single lane, within the side's reach.
  void revise(Side side, int age, int unit, float value);

  /// Lane i takes over the past of lane parents[i]. No frame is copied.
  void resample(std::span<const int> parents);
  /// Lane i takes over the time and the past of lane parents[i] of another cursor.
  void branch_from(const Cursor& other, std::span<const int> parents);
  /// The same with one parent for all.
  void branch_from(const Cursor& other, int parent) { branch_from(other, {&parent, 1}); }

 private:
  /// The last `depth` frames of a side. A lane finds its row of a frame through `owners`.
  struct Ring {
    int first_row(std::int64_t time) const { return static_cast<int>(time % depth) * lanes; }
    Rows at(std::int64_t time) { return values.all().slice(first_row(time), lanes); }

    int depth = 1, lanes = 1;
    Buffer values, zeros;
    std::vector<int> owners;
  };

  bool in_opening() const { return time_ < network_->layout().opening.rows; }
  void set_has_frame(bool has);

  const Network* network_;
  int lanes_, missing_ = 0;
  std::int64_t time_ = 0;
  PerSide<Ring> rings_;
  Buffer frame_, visible_bias_, hidden_bias_, scratch_;
  bool biases_are_current_ = false, has_frame_ = false;
  std::vector<int> spare_owners_;
};

}  // namespace trbm::core
