#include "sequence/filter.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "data/pieces.hpp"

namespace trbm::core {
namespace {

constexpr int kBlockRows = 128;
/// Warm-up frames, beyond the longest lag, after which the hiddens' start at zero no longer
/// matters.
constexpr std::size_t kHiddenWarmUp = 32;

}  // namespace

Filter::Filter(const Network& network, BatchShape shape, const Effort& for_gaps, Job& job,
               const RoundedNetwork* rounded, const Standardised* standardised)
    : network_(&network),
      rounded_(rounded),
      standardised_(standardised),
      job_(&job),
      shape_(shape),
      window_(network, shape),
      solvers_(network, for_gaps, std::min(shape.lanes, SpanGroup::kMostLanes), job, rounded),
      visible_bias_(window_.capacity(), network.n_visible()),
      hidden_bias_(window_.capacity(), network.n_hidden()),
      drive_(hidden_bias_),
      tracker_(network, runs_tracker() ? shape.lanes : 0),
      residuals_(is_tracked() ? window_.capacity() : 0, network.n_visible()),
      below_(network.columns().any_censored() ? residuals_ : Buffer()),
      above_(below_),
      expected_(runs_tracker() ? window_.capacity() * network.tracking().columns.size() : 0),
      log_changes_(residuals_.rows()),
      masses_(job, [&network] { return IntervalMass(network); }) {}

double Filter::log_change(int i, int worker) const {
  if (!is_tracked()) return 0;
  return log_changes_[i] +
         masses_[worker].log_ratio(rbm().slice(i, 1), observed().slice(i, 1), intervals(i, 1));
}

/// Loads frames as history only: a missing entry keeps its last value, and the hiddens are off.
void Filter::load_as_history(const Data& data) {
  window_.load(data, standardised_, spans_, *job_);
  set_zero(window_.now(Side::hidden, window_.all()));
  const Rows visible = window_.now(Side::visible, window_.all());
  const ConstRows before = window_.all().lagged(Side::visible, 1);
  for (int i = 0; i < size(); ++i) {
    if (frame(i).missing == 0) continue;
    row_of(visible, i) = row_of(visible, i).isNaN().select(row_of(before, i), row_of(visible, i));
  }
}

void Filter::advance(const Data& data, std::span<const Span> spans, std::optional<Key> key) {
  key_ = key;
  const Layout& layout = network_->layout();
  const std::size_t most =
      runs_tracker() ? layout.memory + kHiddenWarmUp
                     : layout.max_lag + (layout.has_link_from(Side::hidden) ? kHiddenWarmUp : 0);
  // Old frames that only the own link reads have little weight, so they are loaded without
  // filtering.
  std::size_t near = 0;
  for (const Link& link : layout.links)
    near = std::max<std::size_t>(near, link.is_own ? 0 : link.lag);
  near = runs_tracker() ? most : std::min(most, near + kHiddenWarmUp);
  const auto warm_up_of = [&](const Span& span) {
    return span.fresh ? std::min(span.begin, most) : 0;
  };
  for (const auto& [from, to] : {std::pair{most, near}, {near, 0}}) {
    for (std::size_t done = 0;; done += shape_.window) {
      spans_.clear();
      for (const Span& span : spans) {
        if (std::min(from, warm_up_of(span)) <= to + done) continue;
        const std::size_t left = std::min(from, warm_up_of(span)) - done;
        spans_.push_back({span.lane, span.sequence, span.begin - left,
                          static_cast<int>(std::min<std::size_t>(left - to, shape_.window)),
                          left == warm_up_of(span)});
      }
      if (spans_.empty()) break;
      to > 0 ? load_as_history(data) : run(data, spans_, true);
    }
  }
  spans_.assign(spans.begin(), spans.end());
  for (Span& span : spans_) span.fresh = span.fresh && warm_up_of(span) == 0;
  run(data, spans_, false);
}

void Filter::run(const Data& data, std::span<const Span> spans, bool warms_up) {
  window_.load(data, standardised_, spans, *job_);
  has_missing_ = false;
  for (int i = 0; i < size(); ++i) has_missing_ |= frame(i).missing > 0;
  if (standardised_ != nullptr) load_standardised();
  for (const Span& span : spans) {
    if (span.fresh && runs_tracker()) tracker_.reset(span.lane);
  }
  for (const auto& [frames, is_needed] :
       {std::pair{&observed_, has_missing_}, {&completed_, has_draws()}}) {
    if (!is_needed) continue;
    if (frames->rows() == 0) *frames = Buffer(window_.capacity(), network_->n_visible());
    copy(frames->top(size()), visible());
  }

  const bool recurs = network_->layout().has_link_from(Side::hidden);
  const bool is_sequential = has_missing_ || runs_tracker();
  if (warms_up && !recurs && !is_sequential) return;
  // Whatever does not read the hiddens is known for the whole window at once.
  job_->for_blocks(is_sequential ? 0 : size(), kBlockRows, [&](int first, int count, int) {
    for (Buffer* bias : {&visible_bias_, &hidden_bias_}) {
      if (job_->threads() > 1) claim_for_writing(bias->all().slice(first, count));
    }
    read_visibles(window_.slice(first, count));
    if (!recurs) activate(window_.slice(first, count));
  });
  if (recurs || is_sequential)
    window_.for_span_groups(
        *job_, [&](const SpanGroup& group, int worker) { run_recurrence(group, worker); });
  if (key_ && below_.rows() > 0 && !warms_up) draw_censored();
}

void Filter::load_standardised() {
  const int n = network_->n_visible();
  for (int i = 0; i < size(); ++i) {
    const std::size_t row = standardised_->row(frame(i).sequence, frame(i).time);
    std::copy_n(standardised_->residuals.row(row), n, residuals_.all().row(i));
    log_changes_[i] = standardised_->log_changes[row];
    if (below_.rows() == 0) continue;
    std::copy_n(standardised_->below.row(row), n, below_.all().row(i));
    std::copy_n(standardised_->above.row(row), n, above_.all().row(i));
  }
}

void Filter::standardise(const Selection& frames, std::span<const int> lanes) {
  tracker_.expect(frames, lanes);
  copy(frames.of(residuals_), frames.lagged(Side::visible, 0));
  for (int k = 0; k < frames.size; ++k) {
    const int i = frames.places[k];
    const Expectations expected = tracker_.expected(lanes[k]);
    std::ranges::copy(expected, &expected_[i * expected.size()]);
    log_changes_[i] = to_residuals(*network_, expected, residuals_.all().row(i), intervals(i, 1));
  }
  if (has_missing_) copy(frames.of(observed_), frames.of(residuals_));
  if (has_draws()) copy(frames.of(completed_), frames.of(residuals_));
}

/// Stores these frames, with their gaps filled, for the links of later frames to read.
void Filter::store_filled(const Selection& frames, std::span<const int> lanes) {
  const Rows linked = window_.now(Side::visible, frames);
  const Rows values = scratch_rows(Scratch::variances, 1, linked.cols);
  for (int k = 0; k < frames.size; ++k) {
    const int i = frames.places[k];
    row_of(values, 0) = row_of(residuals_.all(), i);
    if (runs_tracker()) {
      to_values(*network_, expected(i), linked.row(k), values.data);
      tracker_.advance(lanes[k], values.data, linked.row(k), Unobserved::filled, linked.row(k));
    }
    row_of(linked, k) = row_of(linked, k).isNaN().select(row_of(values, 0), row_of(linked, k));
  }
}

void Filter::draw_censored() {
  job_->for_blocks(size(), kBlockRows, [&](int first, int count, int) {
    std::array<Key, kBlockRows> keys{};
    for (int i = 0; i < count; ++i) keys[i] = key_of(frame(first + i));
    draw_within(rbm().slice(first, count), intervals(first, count), visible().slice(first, count),
                keys.data(), completed_.all().slice(first, count), drive_.all().slice(first, count),
                scratch_rows(Scratch::variances, count, network_->n_visible()));
  });
}

void Filter::read_visibles(const Selection& frames) {
  start_biases(*network_, frames, biases(frames));
  add_links(*network_, Side::inputs, frames, biases(frames));
  add_links(*network_, Side::visible, frames, biases(frames), rounded_);
  const ConstRows visible = units(frames);
  if (rounded_ == nullptr) return ops().product(frames.of(drive_), {}, visible, network_->up());
  rounded_->up(rounded_->form_for_data()).multiply(frames.of(drive_), {}, visible);
}

void Filter::activate(const Selection& frames) {
  add_links(*network_, Side::hidden, frames, biases(frames), rounded_);
  ops().sigmoid(window_.now(Side::hidden, frames), frames.of(drive_), frames.of(hidden_bias_));
}

void Filter::fill(const Selection& gaps, int worker) {
  std::array<Key, SpanGroup::kMostLanes> keys{};
  for (int i = 0; i < gaps.size; ++i) keys[i] = key_of(frame(gaps.places[i]));
  solvers_[worker].infer(
      ConditionalRbm::of(*network_, biases(gaps)), gaps.of(observed_), keys.data(),
      {units(gaps), window_.now(Side::hidden, gaps), key_ ? gaps.of(completed_) : Rows{}});
}

void Filter::run_recurrence(const SpanGroup& group, int worker) {
  std::array<int, SpanGroup::kMostLanes> places{}, lane_rows{}, lanes{};
  const auto select = [&](int time, int least_missing) {
    int count = 0;
    for (std::size_t s = 0; s < group.spans.size(); ++s) {
      const int place = group.starts[s] + time;
      if (time >= group.spans[s].count || frame(place).missing < least_missing) continue;
      places[count] = place;
      if (least_missing == 0) lanes[count] = group.spans[s].lane;
      lane_rows[count++] = window_.lane_row(place);
    }
    return Selection(window_, places.data(), lane_rows.data(), count);
  };
  for (int time = 0;; ++time) {
    const Selection frames = select(time, 0);
    if (frames.size == 0) return;
    const std::span<const int> in_lanes(lanes.data(), frames.size);
    if (runs_tracker()) standardise(frames, in_lanes);
    if (has_missing_ || runs_tracker()) read_visibles(frames);
    activate(frames);
    if (const Selection gaps = select(time, 1); gaps.size > 0) fill(gaps, worker);
    if (is_tracked() && (has_missing_ || runs_tracker())) store_filled(select(time, 0), in_lanes);
    job_->poll();
  }
}

BatchShape reading_shape(const Network& network, const std::vector<Piece>& pieces) {
  constexpr std::size_t kFloats = 4'000'000, kMostFrames = 2048, kMostLanes = 64;
  const std::size_t width = network.n_visible() + network.n_hidden() + network.n_inputs();
  const std::size_t frames = std::clamp<std::size_t>(kFloats / width, 16, kMostFrames);
  const std::size_t lane_cost = std::max(16, network.layout().memory / 8);
  const std::size_t lanes =
      std::max<std::size_t>(1, std::min({pieces.size(), frames / lane_cost, kMostLanes}));
  std::size_t longest = 1;
  for (const Piece& piece : pieces) longest = std::max(longest, piece.size());
  return {static_cast<int>(lanes), static_cast<int>(std::min(longest, frames / lanes))};
}

void scan(const Network& network, const Data& data, Job& job,
          FunctionRef<void(const Filter&)> visit) {
  check_data(data, network.n_columns(), network.n_inputs());
  const std::vector<Piece> pieces = whole_sequences(data);
  const BatchShape shape = reading_shape(network, pieces);
  Filter filter(network, shape, Effort::for_means(network), job);
  for_each_batch(pieces, shape, [&](std::span<const Span> spans) {
    filter.advance(data, spans);
    visit(filter);
  });
}

}  // namespace trbm::core
