#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "inference/schedule.hpp"
#include "model/conditional_rbm.hpp"
#include "support/job.hpp"

namespace trbm::core {

/// A frame of the current window.
struct Frame {
  std::size_t sequence, time;
  int missing;  ///< How many of its entries are.
};

/// Frames with missing entries, at most one per lane, for a FillMissing to complete.
struct Gaps {
  ConditionalRbm rbm;
  ConstRows observed;  ///< NaN where missing.
  Rows visible;        ///< To write: the observed entries, and the means of the missing ones.
  Rows hidden;         ///< To write: P(h = 1 | the observed entries).
  const int* frames;   ///< Each row's place in the window.
};

/// Which rows come together depends on the number of threads; a row's result must not.
using FillMissing = FunctionRef<void(const Gaps& gaps, int worker)>;

/// Spans that one worker takes through time together.
struct SpanGroup {
  std::span<const Span> spans;
  const int* starts;  ///< Each span's first place in the window.
};

/// The paper's online filter, over a batch of sequences and a window of frames at a time. Each lane
/// keeps the end of its last window as history. Results have one row per frame, span after span.
class Filter {
 public:
  /// At most this many lanes share one pass over the recurrent links.
  static constexpr int kLanesPerGroup = 16;

  Filter(const Network& network, int lanes, int window);

  /// The data must have passed check_data.
  void advance(const Data& data, std::span<const Span> spans, FillMissing fill, Job& job);

  /// Shares out the spans of the last `advance`.
  void for_span_groups(std::span<const Span> spans, Job& job,
                       FunctionRef<void(const SpanGroup&, int worker)> work) const;

  int lanes() const { return lanes_; }
  int capacity() const { return lanes_ * window_; }
  int size() const { return static_cast<int>(frames_.size()); }
  const Frame& frame(int i) const { return frames_[i]; }
  bool has_missing() const { return has_missing_; }

  /// A layer's values `lag` frames before each frame: zero before the start of a sequence, means
  /// where entries are missing, probabilities for the hiddens.
  ConstRows lagged(Layer layer, int lag) const;
  ConstRows visible() const { return lagged(Layer::visible, 0); }
  ConstRows hidden() const { return lagged(Layer::hidden, 0); }
  /// The visibles with NaN where they are missing.
  ConstRows observed() const { return has_missing_ ? observed_.top(size()) : visible(); }
  ConditionalRbm rbm() const {
    return {*network_, visible_bias_.top(size()), hidden_bias_.top(size())};
  }
  /// a_t or b_t. The filter does not read them again, so a caller may reuse their memory.
  Rows biases(Layer layer) {
    return (layer == Layer::visible ? visible_bias_ : hidden_bias_).top(size());
  }

 private:
  /// Some frames of the window: their places in the results, and in the lanes.
  struct Selection {
    void clear();
    void add(int frame, int lane_row);
    int size() const { return static_cast<int>(frames.size()); }
    Rows in_results(Buffer& buffer) const { return buffer.all().select(frames.data(), size()); }
    Rows in_lanes(Rows lanes) const { return lanes.select(lane_rows.data(), size()); }

    std::vector<int> frames, lane_rows;
  };

  /// A layer's lanes, shifted so that a frame's lane row gives the frame `lag` before it.
  template <class Self>
  static auto lanes_of(Self& self, Layer layer, int lag) -> decltype(self.visible_.all()) {
    auto& inputs_or_hidden = layer == Layer::inputs ? self.inputs_ : self.hidden_;
    auto& buffer = layer == Layer::visible ? self.visible_ : inputs_or_hidden;
    const int shift = self.network_->layout().max_lag - lag;
    return buffer.all().slice(shift, buffer.rows() - shift);
  }
  int first_row(int lane) const { return lane * (network_->layout().max_lag + window_); }
  void arrange(std::span<const Span> spans);
  void carry_history(const Span& span);
  void load(const Data& data, int first, int count);
  void add_link(const Link& link, const Selection& selection);
  void read_visibles(const Selection& selection);
  void activate(const Selection& selection);
  void recur(const SpanGroup& group, FillMissing fill, int worker, Job& job);

  const Network* network_;
  int lanes_, window_;
  Buffer visible_, hidden_, inputs_;  ///< Per lane, max_lag rows of history and then its window.
  Buffer visible_bias_, hidden_bias_, observed_;
  std::vector<Frame> frames_;
  std::vector<int> lane_rows_, span_starts_, last_counts_;
  std::vector<Selection> selections_;  ///< One per worker.
  bool has_missing_ = false;
};

/// Lanes and window for reading `pieces` in bounded memory.
struct BatchShape {
  int lanes, window;
};
BatchShape reading_shape(const Network& network, const std::vector<Piece>& pieces);

/// The row at which each sequence starts in a per-frame result.
std::vector<std::size_t> first_rows(const Data& data);

}  // namespace trbm::core
