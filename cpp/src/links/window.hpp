#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "data/schedule.hpp"
#include "links/biases.hpp"
#include "links/standardised.hpp"
#include "support/job.hpp"

namespace trbm::core {

/// A frame of the current window.
struct Frame {
  std::size_t sequence, time;
  int missing;  ///< The number of missing entries.
};

/// Spans that one worker takes through time together.
struct SpanGroup {
  static constexpr int kMostLanes = 16;

  std::span<const Span> spans;
  const int* starts;  ///< Each span's first place in the window.
};

/// The frames of a batch, span after span, with their history. A lane is one sequence's slot in the
/// batch, and it keeps the end of its last span for the next one's links to read.
class Window {
 public:
  /// Some of the frames.
  struct Selection final : Past {
    Selection(const Window& of, const int* listed, const int* in_lanes, int count)
        : window(&of), places(listed), lane_rows(in_lanes), size(count) {}

    ConstRows lagged(Side side, int lag) const override;
    std::int64_t time(int i) const override {
      return static_cast<std::int64_t>(window->frame(places[i]).time);
    }
    /// Their rows of a result that has one for each frame.
    Rows of(Buffer& result) const { return result.all().select(places, size); }

    const Window* window;
    const int* places;
    const int* lane_rows;
    int size;
  };

  Window(const Network& network, BatchShape shape);

  /// Reads the visibles, with NaN where missing, and the inputs. The data must have passed
  /// check_data. If it has been `standardised`, the visibles come from there.
  void load(const Data& data, const Standardised* standardised, std::span<const Span> spans,
            Job& job);
  /// Divides the spans that were loaded among the threads.
  void for_span_groups(Job& job, FunctionRef<void(const SpanGroup&, int worker)> work) const;

  int capacity() const { return static_cast<int>(places_.size()); }
  int size() const { return static_cast<int>(frames_.size()); }
  const Frame& frame(int i) const { return frames_[i]; }
  int lane_row(int i) const { return lane_rows_[i]; }
  Selection slice(int first, int count) const {
    return {*this, places_.data() + first, lane_rows_.data() + first, count};
  }
  Selection all() const { return slice(0, size()); }
  /// The frames themselves, to be written.
  Rows now(Side side, const Selection& frames);

 private:
  int first_row(int lane) const { return lane * (depth_ + length_); }
  void carry_history(const Span& span);

  const Network* network_;
  int depth_, length_;
  PerSide<Buffer> lanes_;  ///< Per lane, `depth_` rows of history and then its span.
  std::vector<Span> spans_;
  std::vector<Frame> frames_;
  std::vector<int> places_, lane_rows_, span_starts_, last_counts_;
};

}  // namespace trbm::core
