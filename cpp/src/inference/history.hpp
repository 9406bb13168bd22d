#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "model/network.hpp"

namespace trbm::core {

/// The past frames of lanes that move in lockstep: sampled paths, particles, or one stream. For
/// each frame: write next(inputs), ask for biases(), write next(visible) and next(hidden), then
/// advance(). Only the constructor allocates.
class LaneHistory {
 public:
  LaneHistory(const Network& network, int lanes);

  int lanes() const { return lanes_; }
  /// Of the next frame.
  std::int64_t time() const { return time_; }
  void reset() { time_ = 0; }

  /// Where the next frame goes: a row per lane, but a single row of inputs, which lanes share.
  Rows next(Layer layer) { return ring(layer).next(time_); }
  /// A frame that some link can still reach: 1 <= lag <= min(time(), longest_lag(layer)).
  ConstRows lagged(Layer layer, int lag) const { return ring(layer).at(time_ - lag, lag > 0); }
  /// The same frame of a history with one lane, to be revised.
  float* revise(Layer layer, int lag) { return ring(layer).next(time_ - lag).data; }
  int longest_lag(Layer source) const { return ring(source).depth - 1; }
  /// The next frame's a_t and b_t, a row per lane, with the same bits as the Filter's.
  void biases(Rows visible_bias, Rows hidden_bias) const;
  void advance();

  /// Lane i takes over the past of lane parents[i]. No frame is copied.
  void resample(std::span<const int> parents);
  /// Lane i takes over the time and the past of lane parents[i] of another history.
  void branch_from(const LaneHistory& other, std::span<const int> parents);
  /// The same with one parent for all.
  void branch_from(const LaneHistory& other, int parent) { branch_from(other, {&parent, 1}); }

 private:
  /// The last `depth` frames of a layer. A lane finds its row of a frame through `owners`.
  struct Ring {
    int first_row(std::int64_t time) const { return static_cast<int>(time % depth) * lanes; }
    Rows next(std::int64_t time) { return values.all().slice(first_row(time), lanes); }
    ConstRows at(std::int64_t time, bool past) const;

    int depth = 1, lanes = 1;
    Buffer values;
    std::vector<int> owners;
  };

  Ring& ring(Layer layer) { return rings_[static_cast<std::size_t>(layer)]; }
  const Ring& ring(Layer layer) const { return rings_[static_cast<std::size_t>(layer)]; }

  const Network* network_;
  int lanes_;
  std::int64_t time_ = 0;
  std::array<Ring, 3> rings_;
  std::vector<int> spare_owners_;
};

}  // namespace trbm::core
