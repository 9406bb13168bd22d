#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "links/window.hpp"
#include "rbm/solver.hpp"

namespace trbm::core {

/// The paper's online filter, over a batch of sequences and a window of frames at a time. Results
/// have one row per frame of the window.
class Filter {
 public:
  /// Missing entries get their means, with the effort `for_gaps`. Products are in float32 unless
  /// `rounded` is given.
  Filter(const Network& network, BatchShape shape, const Effort& for_gaps, Job& job,
         const RoundedNetwork* rounded = nullptr);

  /// The data must have passed check_data. A lane that starts within a sequence first warms its
  /// history up on the frames before. Without a key, a frame's result follows from its sequence's
  /// frames alone; with one, missing entries are also drawn.
  void advance(const Data& data, std::span<const Span> spans, std::optional<Key> key = {});

  const Window& window() const { return window_; }
  int size() const { return window_.size(); }
  const Frame& frame(int i) const { return window_.frame(i); }

  ConstRows hidden() const { return window_.all().lagged(Side::hidden, 0); }
  /// The visibles, with means where they are missing; with NaN there; and with draws there.
  ConstRows visible() const { return window_.all().lagged(Side::visible, 0); }
  ConstRows observed() const { return has_missing_ ? observed_.top(size()) : visible(); }
  ConstRows completed() const { return has_missing_ ? completed_.top(size()) : visible(); }
  /// completed() · up, or empty where that has not been needed.
  ConstRows drive() const { return has_missing_ ? ConstRows{} : drive_.top(size()); }
  ConditionalRbm rbm() const {
    return {network_, visible_bias_.top(size()), hidden_bias_.top(size())};
  }
  /// In an opening, rbm() has met the frames; see links/opening.hpp. This takes that out of a
  /// result that follows the visible bias of frame i.
  void undo_meeting(int i, Rows result) const;
  /// Writes what rbm() scores of frame i, and returns what the opening adds to that score.
  double score_opening(int i, Rows rest) const;

 private:
  using Selection = Window::Selection;

  void run(const Data& data, std::span<const Span> spans, bool warms_up);
  Biases biases(const Selection& frames) {
    return {frames.of(visible_bias_), frames.of(hidden_bias_), frames.of(scratch_)};
  }
  void read_visibles(const Selection& frames);
  void activate(const Selection& frames);
  void fill(const Selection& gaps, int worker);
  void recur(const SpanGroup& group, int worker);

  const Network* network_;
  const RoundedNetwork* rounded_;
  Job* job_;
  BatchShape shape_;
  Window window_;
  Solvers solvers_;
  Buffer visible_bias_, hidden_bias_, drive_, scratch_, observed_, completed_;
  std::vector<Span> spans_;
  std::optional<Key> key_;
  bool has_missing_ = false;
};

/// Lanes and window for reading `pieces` in bounded memory.
BatchShape reading_shape(const Network& network, const std::vector<Piece>& pieces);

/// Checks the data and filters all of it. `visit` gets every window on the calling thread, outside
/// any parallel region. The windows do not depend on the number of threads. Progress is the
/// caller's to report.
void scan(const Network& network, const Data& data, Job& job,
          FunctionRef<void(const Filter&)> visit);

}  // namespace trbm::core
