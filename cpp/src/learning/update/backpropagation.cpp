#include "learning/update/backpropagation.hpp"

#include <algorithm>

namespace trbm::core {

Backpropagation::Backpropagation(const Network& network, Job& job, bool rounds)
    : network_(&network), job_(&job) {
  if (network.kind() != Kind::rtrbm) return;
  for (const Link& link : network.layout().links) {
    if (link.source != Side::hidden) continue;
    links_.push_back({&link, Buffer(link.matrix.cols, link.matrix.rows), {}});
    if (rounds) links_.back().rounded = {Form::quads, link.matrix.cols, link.matrix.rows, {}};
  }
  for (Reversed& reversed : links_) {
    reversed.rounded.assign(reversed.transposed.all());
    to_round_.push_back(&reversed.rounded);
  }
  scratch_.assign(job.threads(), {Buffer(SpanGroup::kMostLanes, network.n_hidden())});
}

void Backpropagation::run(const Window& window, const Biases& gradient, Rows data_hidden) {
  constexpr int kStripe = 64;
  const int stripes = (network_->n_hidden() + kStripe - 1) / kStripe;
  job_->parallel_for(links_.size() * stripes, [&](std::size_t task, int) {
    Reversed& reversed = links_[task / stripes];
    const int first = static_cast<int>(task % stripes) * kStripe;
    const int count = std::min(kStripe, network_->n_hidden() - first);
    ops().transpose(reversed.transposed.all().columns(first, count),
                    (*network_)[reversed.link->matrix].slice(first, count));
  });
  RoundedMatrix::round(to_round_, job_);
  window.for_span_groups(*job_, [&](const SpanGroup& group, int worker) {
    run_lanes(group, window.all().lagged(Side::hidden, 0), gradient, data_hidden, scratch_[worker]);
  });
}

void Backpropagation::run_lanes(const SpanGroup& group, ConstRows hidden, const Biases& gradient,
                                Rows data_hidden, Scratch& scratch) const {
  // Lists the lanes that reach `time`, and their frames at that time.
  const auto select = [&](int time) {
    scratch.lanes.clear();
    scratch.frames.clear();
    for (int lane = 0; lane < std::ssize(group.spans); ++lane) {
      if (time >= group.spans[lane].count) continue;
      scratch.lanes.push_back(lane);
      scratch.frames.push_back(group.starts[lane] + time);
    }
    return static_cast<int>(scratch.lanes.size());
  };

  const int longest = std::ranges::max(group.spans, {}, &Span::count).count;
  for (int time = longest - 2; time >= 0; --time) {
    set_zero(scratch.signal.top(static_cast<int>(group.spans.size())));
    for (const auto& [link, transposed, rounded] : links_) {
      const int n = select(time + link->lag);
      const Rows signal = scratch.signal.all().select(scratch.lanes.data(), n);
      rounded.multiply(signal, signal, gradient.of(link->target).select(scratch.frames.data(), n));
    }
    const int n = select(time);
    for (int i = 0; i < n; ++i) {
      const int frame = scratch.frames[i];
      const auto probability = row_of(hidden, frame);
      auto signal = row_of(scratch.signal.all(), scratch.lanes[i]);
      signal *= probability * (1 - probability);
      row_of(gradient.hidden, frame) += signal;
      row_of(data_hidden, frame) += signal;
    }
    job_->poll();
  }
}

}  // namespace trbm::core
