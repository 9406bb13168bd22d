#include "inference/filter.hpp"

#include <algorithm>
#include <climits>

#include "support/require.hpp"

namespace trbm::core {
namespace {

constexpr int kBlockRows = 128;

int lane_rows(const Network& network, int lanes, int window) {
  const std::int64_t rows = std::int64_t{lanes} * (std::int64_t{window} + network.layout().max_lag);
  require(rows <= INT_MAX / 2, "a batch of ", lanes, " sequences and a window of ", window,
          " frames is too large");
  return static_cast<int>(rows);
}

}  // namespace

void Filter::Selection::clear() {
  frames.clear();
  lane_rows.clear();
}

void Filter::Selection::add(int frame, int lane_row) {
  frames.push_back(frame);
  lane_rows.push_back(lane_row);
}

Filter::Filter(const Network& network, int lanes, int window)
    : network_(&network),
      lanes_(lanes),
      window_(window),
      visible_(lane_rows(network, lanes, window), network.n_visible()),
      hidden_(visible_.rows(), network.n_hidden()),
      inputs_(network.n_inputs() > 0 ? visible_.rows() : 0, network.n_inputs()),
      visible_bias_(capacity(), network.n_visible()),
      hidden_bias_(capacity(), network.n_hidden()),
      last_counts_(lanes) {
  frames_.reserve(capacity());
  lane_rows_.reserve(capacity());
}

ConstRows Filter::lagged(Layer layer, int lag) const {
  return lanes_of(*this, layer, lag).select(lane_rows_.data(), size());
}

void Filter::advance(const Data& data, std::span<const Span> spans, FillMissing fill, Job& job) {
  arrange(spans);
  selections_.resize(std::max<std::size_t>(selections_.size(), job.threads()));
  for_span_groups(spans, job, [&](const SpanGroup& group, int) {
    for (const Span& span : group.spans) carry_history(span);
  });
  job.for_blocks(size(), kBlockRows, [&](int first, int count, int) { load(data, first, count); });
  has_missing_ = std::ranges::any_of(frames_, [](const Frame& frame) { return frame.missing > 0; });
  if (has_missing_) {
    if (observed_.rows() == 0) observed_ = Buffer(capacity(), network_->n_visible());
    copy(observed_.top(size()), visible());
  } else {
    // Whatever does not read the hiddens is known for the whole window at once.
    job.for_blocks(size(), kBlockRows, [&](int first, int count, int worker) {
      Selection& block = selections_[worker];
      block.clear();
      reclaim(visible_bias_.all().slice(first, count));
      reclaim(hidden_bias_.all().slice(first, count));
      for (int i = first; i < first + count; ++i) block.add(i, lane_rows_[i]);
      read_visibles(block);
      if (!network_->layout().has_link_from(Layer::hidden)) activate(block);
    });
    if (!network_->layout().has_link_from(Layer::hidden)) return;
  }

  for_span_groups(spans, job,
                  [&](const SpanGroup& group, int worker) { recur(group, fill, worker, job); });
}

void Filter::for_span_groups(std::span<const Span> spans, Job& job,
                             FunctionRef<void(const SpanGroup&, int worker)> work) const {
  const std::size_t threads = job.threads();
  const std::size_t rounds =
      (spans.size() + kLanesPerGroup * threads - 1) / (kLanesPerGroup * threads);
  const std::size_t groups = std::min(rounds * threads, spans.size());
  job.parallel_for(groups, [&](std::size_t i, int worker) {
    const std::size_t first = i * spans.size() / groups;
    work({spans.subspan(first, (i + 1) * spans.size() / groups - first), &span_starts_[first]},
         worker);
  });
}

void Filter::arrange(std::span<const Span> spans) {
  frames_.clear();
  lane_rows_.clear();
  span_starts_.clear();
  for (const Span& span : spans) {
    span_starts_.push_back(size());
    for (int t = 0; t < span.count; ++t) {
      frames_.push_back({span.sequence, span.begin + t, 0});
      lane_rows_.push_back(first_row(span.lane) + t);
    }
  }
}

void Filter::carry_history(const Span& span) {
  const int depth = network_->layout().max_lag;
  for (Buffer* buffer : {&visible_, &hidden_, &inputs_}) {
    if (buffer->rows() == 0) continue;
    const Rows history = buffer->all().slice(first_row(span.lane), depth);
    if (span.fresh) {
      set_zero(history);
    } else {
      copy(history, buffer->all().slice(first_row(span.lane) + last_counts_[span.lane], depth));
    }
    reclaim(buffer->all().slice(first_row(span.lane) + depth, span.count));
  }
  last_counts_[span.lane] = span.count;
}

void Filter::load(const Data& data, int first, int count) {
  for (int i = first; i < first + count; ++i) {
    Frame& frame = frames_[i];
    frame.missing = network_->visible_columns().read(
        data.sequences[frame.sequence], frame.time, Origin::of(data, frame.sequence),
        lanes_of(*this, Layer::visible, 0).row(lane_rows_[i]));
    if (network_->n_inputs() > 0) {
      network_->input_columns().read(data.inputs[frame.sequence], frame.time,
                                     Origin::of_inputs(frame.sequence),
                                     lanes_of(*this, Layer::inputs, 0).row(lane_rows_[i]));
    }
  }
}

void Filter::add_link(const Link& link, const Selection& selection) {
  const Rows target =
      selection.in_results(link.target == Layer::visible ? visible_bias_ : hidden_bias_);
  ops().product(target, target, selection.in_lanes(lanes_of(*this, link.source, link.lag)),
                (*network_)[link.matrix]);
}

void Filter::read_visibles(const Selection& selection) {
  for (const int i : selection.frames) {
    network_->start_biases(static_cast<std::int64_t>(frames_[i].time), visible_bias_.all().row(i),
                           hidden_bias_.all().row(i));
  }
  for (const Link& link : network_->layout().links) {
    if (link.source != Layer::hidden) add_link(link, selection);
  }
  ops().product(selection.in_lanes(lanes_of(*this, Layer::hidden, 0)), {},
                selection.in_lanes(lanes_of(*this, Layer::visible, 0)), network_->up());
}

void Filter::activate(const Selection& selection) {
  const Rows hidden = selection.in_lanes(lanes_of(*this, Layer::hidden, 0));
  ops().sigmoid(hidden, hidden, selection.in_results(hidden_bias_));
}

void Filter::recur(const SpanGroup& group, FillMissing fill, int worker, Job& job) {
  const std::span<const Span> spans = group.spans;
  const int* starts = group.starts;
  Selection& selection = selections_[worker];
  const auto select = [&](int time, int steps, bool gaps_only) {
    selection.clear();
    for (std::size_t s = 0; s < spans.size(); ++s) {
      for (int i = starts[s] + time; i < starts[s] + std::min(time + steps, spans[s].count); ++i) {
        if (!gaps_only || frames_[i].missing > 0) selection.add(i, lane_rows_[i]);
      }
    }
    return selection.size() > 0;
  };

  for (int time = 0; select(time, 1, false); ++time) {
    if (has_missing_) read_visibles(selection);
    for (const Link& link : network_->layout().links) {
      if (link.source == Layer::hidden) add_link(link, selection);
    }
    activate(selection);
    if (has_missing_ && select(time, 1, true)) {
      fill({{*network_, selection.in_results(visible_bias_), selection.in_results(hidden_bias_)},
            selection.in_results(observed_),
            selection.in_lanes(lanes_of(*this, Layer::visible, 0)),
            selection.in_lanes(lanes_of(*this, Layer::hidden, 0)),
            selection.frames.data()},
           worker);
    }
    job.poll();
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

std::vector<std::size_t> first_rows(const Data& data) {
  std::vector<std::size_t> rows;
  std::size_t total = 0;
  for (const Frames& sequence : data.sequences) {
    rows.push_back(total);
    total += sequence.rows;
  }
  return rows;
}

}  // namespace trbm::core
