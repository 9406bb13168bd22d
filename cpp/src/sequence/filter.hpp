#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "links/window.hpp"
#include "rbm/interval_mass.hpp"
#include "rbm/solver.hpp"

namespace trbm::core {

/// The paper's online filter, over a batch of sequences and a window of frames at a time. Results
/// have one row per frame of the window.
class Filter {
 public:
  /// Missing entries are filled with their means, computed with the effort `for_gaps`. Products are
  /// in float32 unless `rounded` is given. A network's tracker is run too, unless its results are
  /// given as `standardised`.
  Filter(const Network& network, BatchShape shape, const Effort& for_gaps, Job& job,
         const RoundedNetwork* rounded = nullptr, const Standardised* standardised = nullptr);

  /// The data must have passed check_data. A lane that starts within a sequence first warms its
  /// history up on the frames before. Without a key, a frame's result follows from its sequence's
  /// frames alone; with one, missing entries are also drawn.
  void advance(const Data& data, std::span<const Span> spans, std::optional<Key> key = {});

  const Window& window() const { return window_; }
  int size() const { return window_.size(); }
  const Frame& frame(int i) const { return window_.frame(i); }

  ConstRows hidden() const { return window_.all().lagged(Side::hidden, 0); }
  /// The RBMs' visible units, in three versions. Where an entry is missing, visible() has its mean,
  /// observed() has NaN, and completed() has a draw. completed() also draws censored entries within
  /// their intervals.
  ConstRows visible() const {
    return is_tracked() ? residuals_.top(size()) : window_.all().lagged(Side::visible, 0);
  }
  ConstRows observed() const { return has_missing_ ? observed_.top(size()) : visible(); }
  ConstRows completed() const { return has_draws() ? completed_.top(size()) : visible(); }
  /// The visibles' input to the hiddens, completed() · W. Empty if it was not computed.
  ConstRows drive() const { return has_draws() ? ConstRows{} : drive_.top(size()); }
  ConditionalRbm rbm() const {
    return {network_, visible_bias_.top(size()), hidden_bias_.top(size())};
  }
  /// What must be added to the RBM's log-probability of frame i to get that of its values: the
  /// log-Jacobian of the tracker's map, and the mass of the censored intervals.
  double log_change(int i, int worker) const;
  /// The tracked columns' locations and scales in frame i. Not available for standardised data.
  Expectations expected(int i) const {
    const std::size_t width = network_->tracking().columns.size();
    return std::span(expected_).subspan(i * width, width);
  }

 private:
  using Selection = Window::Selection;

  void run(const Data& data, std::span<const Span> spans, bool warms_up);
  Biases biases(const Selection& frames) {
    return {frames.of(visible_bias_), frames.of(hidden_bias_)};
  }
  bool is_tracked() const { return network_->layout().has_tracker(); }
  bool runs_tracker() const { return is_tracked() && standardised_ == nullptr; }
  bool has_draws() const { return key_ && (has_missing_ || below_.rows() > 0); }
  Rows units(const Selection& frames) {
    return is_tracked() ? frames.of(residuals_) : window_.now(Side::visible, frames);
  }
  Intervals intervals(int first, int count) const {
    return Intervals{below_.all(), above_.all()}.slice(first, count);
  }
  void load_as_history(const Data& data);
  void load_standardised();
  void standardise(const Selection& frames, std::span<const int> lanes);
  void store_filled(const Selection& frames, std::span<const int> lanes);
  void draw_censored();
  Key key_of(const Frame& frame) const {
    return derive(key_ ? derive(*key_, frame.sequence) : 0, frame.time);
  }
  void read_visibles(const Selection& frames);
  void activate(const Selection& frames);
  void fill(const Selection& gaps, int worker);
  void run_recurrence(const SpanGroup& group, int worker);

  const Network* network_;
  const RoundedNetwork* rounded_;
  const Standardised* standardised_;
  Job* job_;
  BatchShape shape_;
  Window window_;
  Solvers solvers_;
  Buffer visible_bias_, hidden_bias_, drive_, observed_, completed_;
  // Only with a tracker.
  Tracker tracker_;
  Buffer residuals_;
  mutable Buffer below_, above_;
  std::vector<Expectation> expected_;
  std::vector<double> log_changes_;
  mutable PerWorker<IntervalMass> masses_;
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
