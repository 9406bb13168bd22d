#include "sequence/filter.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "data/pieces.hpp"
#include "links/lone_units.hpp"
#include "links/opening.hpp"

namespace trbm::core {
namespace {

constexpr int kBlockRows = 128;
/// Frames, beyond the longest lag, in which the hidden history forgets that it began at zero.
constexpr std::size_t kHiddenWarmUp = 32;

/// Loads frames as history only: a missing entry keeps its last value, and the hiddens are off.
void skim(Window& window, const Data& data, std::span<const Span> spans, Job& job) {
  window.load(data, spans, job);
  set_zero(window.now(Side::hidden, window.all()));
  const Rows visible = window.now(Side::visible, window.all());
  const ConstRows before = window.all().lagged(Side::visible, 1);
  for (int i = 0; i < window.size(); ++i) {
    if (window.frame(i).missing == 0) continue;
    row_of(visible, i) = row_of(visible, i).isNaN().select(row_of(before, i), row_of(visible, i));
  }
}

}  // namespace

Filter::Filter(const Network& network, BatchShape shape, const Effort& for_gaps, Job& job,
               const RoundedNetwork* rounded)
    : network_(&network),
      rounded_(rounded),
      job_(&job),
      shape_(shape),
      window_(network, shape),
      solvers_(network, for_gaps, std::min(shape.lanes, SpanGroup::kMostLanes), job, rounded),
      visible_bias_(window_.capacity(), network.n_visible()),
      hidden_bias_(window_.capacity(), network.n_hidden()),
      drive_(hidden_bias_),
      scratch_(window_.capacity(), network.layout().shape.has_opening ? network.n_visible() : 0) {}

void Filter::undo_meeting(int i, Rows result) const {
  if (std::cmp_greater_equal(frame(i).time, network_->layout().opening.rows)) return;
  row_of(result, 0) += row_of(scratch_.all(), i);
}

double Filter::score_opening(int i, Rows rest) const {
  const auto time = static_cast<std::int64_t>(frame(i).time);
  const ConstRows whole = observed().slice(i, 1);
  LoneUnits lone(*network_, time);
  copy(rest, lone.left_to_rbm(whole));
  return log_stretch_change(*network_, time, whole.row(0)) +
         lone.log_probability(whole, visible_bias_.all().slice(i, 1));
}

void Filter::advance(const Data& data, std::span<const Span> spans, std::optional<Key> key) {
  key_ = key;
  const Layout& layout = network_->layout();
  const std::size_t most =
      layout.max_lag + (layout.has_link_from(Side::hidden) ? kHiddenWarmUp : 0);
  // What only the own link reaches weighs little, so it is just read, with its gaps held level.
  std::size_t near = 0;
  for (const Link& link : layout.links)
    near = std::max<std::size_t>(near, link.is_own ? 0 : link.lag);
  near = std::min(most, near + kHiddenWarmUp);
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
      to > 0 ? skim(window_, data, spans_, *job_) : run(data, spans_, true);
    }
  }
  spans_.assign(spans.begin(), spans.end());
  for (Span& span : spans_) span.fresh = span.fresh && warm_up_of(span) == 0;
  run(data, spans_, false);
}

void Filter::run(const Data& data, std::span<const Span> spans, bool warms_up) {
  window_.load(data, spans, *job_);
  has_missing_ = false;
  for (int i = 0; i < size(); ++i) has_missing_ |= frame(i).missing > 0;
  if (has_missing_) {
    for (Buffer* frames : {&observed_, key_ ? &completed_ : &observed_}) {
      if (frames->rows() == 0) *frames = Buffer(window_.capacity(), network_->n_visible());
      copy(frames->top(size()), visible());
    }
  } else {
    // Whatever does not read the hiddens is known for the whole window at once.
    const bool recurs = network_->layout().has_link_from(Side::hidden);
    if (warms_up && !recurs) return;
    job_->for_blocks(size(), kBlockRows, [&](int first, int count, int) {
      for (Buffer* bias : {&visible_bias_, &hidden_bias_}) {
        if (job_->threads() > 1) reclaim(bias->all().slice(first, count));
      }
      read_visibles(window_.slice(first, count));
      if (!recurs) activate(window_.slice(first, count));
    });
    if (!recurs) return;
  }
  window_.for_span_groups(*job_, [&](const SpanGroup& group, int worker) { recur(group, worker); });
}

void Filter::read_visibles(const Selection& frames) {
  start_biases(*network_, frames, biases(frames));
  add_links(*network_, Side::inputs, frames, biases(frames));
  add_links(*network_, Side::visible, frames, biases(frames), rounded_);
  const ConstRows visible = frames.lagged(Side::visible, 0);
  if (rounded_ == nullptr) return ops().product(frames.of(drive_), {}, visible, network_->up());
  rounded_->up(rounded_->form_for_data()).multiply(frames.of(drive_), {}, visible);
}

void Filter::activate(const Selection& frames) {
  add_links(*network_, Side::hidden, frames, biases(frames), rounded_);
  meet_frames(*network_, frames, frames.lagged(Side::visible, 0), biases(frames));
  ops().sigmoid(window_.now(Side::hidden, frames), frames.of(drive_), frames.of(hidden_bias_));
}

void Filter::fill(const Selection& gaps, int worker) {
  std::array<Key, SpanGroup::kMostLanes> keys{};
  for (int i = 0; i < gaps.size; ++i) {
    const Frame& gap = frame(gaps.places[i]);
    keys[i] = derive(key_ ? derive(*key_, gap.sequence) : 0, gap.time);
  }
  solvers_[worker].infer(ConditionalRbm::of(*network_, biases(gaps)), gaps.of(observed_),
                         keys.data(),
                         {window_.now(Side::visible, gaps), window_.now(Side::hidden, gaps),
                          key_ ? gaps.of(completed_) : Rows{}});
}

void Filter::recur(const SpanGroup& group, int worker) {
  std::array<int, SpanGroup::kMostLanes> places{}, lane_rows{};
  const auto select = [&](int time, int least_missing) {
    int count = 0;
    for (std::size_t s = 0; s < group.spans.size(); ++s) {
      const int place = group.starts[s] + time;
      if (time >= group.spans[s].count || frame(place).missing < least_missing) continue;
      places[count] = place;
      lane_rows[count++] = window_.lane_row(place);
    }
    return Selection(window_, places.data(), lane_rows.data(), count);
  };
  for (int time = 0;; ++time) {
    const Selection frames = select(time, 0);
    if (frames.size == 0) return;
    if (has_missing_) read_visibles(frames);
    activate(frames);
    if (const Selection gaps = select(time, 1); gaps.size > 0) fill(gaps, worker);
    job_->poll();
  }
}

BatchShape reading_shape(const Network& network, const std::vector<Piece>& pieces) {
  constexpr std::size_t kFloats = 4'000'000, kMostFrames = 2048, kMostLanes = 64;
  const std::size_t width = network.n_visible() + network.n_hidden() + network.n_inputs();
  const std::size_t frames = std::clamp<std::size_t>(kFloats / width, 16, kMostFrames);
  const std::size_t lane_cost = std::max(16, network.layout().max_lag / 8);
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
