#include "links/window.hpp"

#include <algorithm>
#include <climits>
#include <numeric>

#include "support/require.hpp"

namespace trbm::core {
namespace {

constexpr int kRowsPerLoad = 128;

}  // namespace

ConstRows Window::Selection::lagged(Side side, int lag) const {
  const ConstRows lanes = window->lanes_[side].all();
  const int shift = window->depth_ - lag;
  return lanes.slice(shift, lanes.rows - shift).select(lane_rows, size);
}

Window::Window(const Network& network, BatchShape shape)
    : network_(&network),
      depth_(network.layout().max_lag),
      length_(shape.window),
      last_counts_(shape.lanes) {
  require(shape.lanes * (std::int64_t{length_} + depth_) <= INT_MAX / 2, "a batch of ", shape.lanes,
          " sequences and a window of ", length_, " frames is too large");
  for (const Side side : kSides) {
    lanes_[side] = Buffer(first_row(shape.lanes), network.layout().shape.size_of(side));
  }
  places_.resize(static_cast<std::size_t>(shape.lanes) * length_);
  std::iota(places_.begin(), places_.end(), 0);
}

Rows Window::now(Side side, const Selection& frames) {
  const Rows lanes = lanes_[side].all();
  return lanes.slice(depth_, lanes.rows - depth_).select(frames.lane_rows, frames.size);
}

void Window::load(const Data& data, const Standardised* standardised, std::span<const Span> spans,
                  Job& job) {
  spans_.assign(spans.begin(), spans.end());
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
  for_span_groups(job, [&](const SpanGroup& group, int) {
    for (const Span& span : group.spans) carry_history(span);
  });
  const Rows visible = now(Side::visible, all()), inputs = now(Side::inputs, all());
  job.for_blocks(size(), kRowsPerLoad, [&](int first, int count, int) {
    for (int i = first; i < first + count; ++i) {
      auto& [s, time, missing] = frames_[i];
      if (standardised != nullptr) {
        std::copy_n(standardised->linked.row(standardised->row(s, time)), visible.cols,
                    visible.row(i));
        missing = standardised->missing[standardised->row(s, time)];
      } else {
        missing =
            network_->columns().read(data.sequences[s], time, Origin::of(data, s), visible.row(i));
      }
      if (inputs.cols == 0) continue;
      network_->input_columns().read(data.inputs[s], time, Origin::of_inputs(s), inputs.row(i));
    }
  });
}

void Window::for_span_groups(Job& job, FunctionRef<void(const SpanGroup&, int worker)> work) const {
  const std::size_t threads = job.threads(), n = spans_.size();
  const std::size_t rounds = (n - 1) / (SpanGroup::kMostLanes * threads) + 1;
  const std::size_t groups = std::min(rounds * threads, n);
  job.parallel_for(groups, [&](std::size_t i, int worker) {
    const std::size_t first = i * n / groups;
    work({std::span(spans_).subspan(first, (i + 1) * n / groups - first), &span_starts_[first]},
         worker);
  });
}

void Window::carry_history(const Span& span) {
  for (const Side side : kSides) {
    if (lanes_[side].cols() == 0) continue;
    const Rows lanes = lanes_[side].all();
    const int reach = network_->layout().reach[side], start = first_row(span.lane) + depth_;
    const Rows history = lanes.slice(start - reach, reach);
    if (span.fresh) {
      set_zero(history);
    } else {
      copy(history, lanes.slice(start - reach + last_counts_[span.lane], reach));
    }
    claim_for_writing(lanes.slice(start, span.count));
  }
  last_counts_[span.lane] = span.count;
}

}  // namespace trbm::core
