#include "learning/backpropagation.hpp"

#include <algorithm>

namespace trbm::core {

Backpropagation::Backpropagation(const Network& network, int threads) : network_(&network) {
  if (network.kind() != Kind::rtrbm) return;
  for (const Link& link : network.layout().links) {
    if (link.source != Layer::hidden) continue;
    links_.push_back({&link, Buffer(link.matrix.cols, link.matrix.rows)});
  }
  scratch_.assign(threads, {Buffer(Filter::kLanesPerGroup, network.n_hidden())});
}

void Backpropagation::run(Filter& filter, std::span<const Span> spans, Rows data_hidden, Job& job) {
  constexpr int kStripe = 64;
  const int stripes = (network_->n_hidden() + kStripe - 1) / kStripe;
  job.parallel_for(links_.size() * stripes, [&](std::size_t task, int) {
    Reversed& reversed = links_[task / stripes];
    const int first = static_cast<int>(task % stripes) * kStripe;
    const int count = std::min(kStripe, network_->n_hidden() - first);
    ops().transpose(reversed.transposed.all().columns(first, count),
                    (*network_)[reversed.link->matrix].slice(first, count));
  });
  filter.for_span_groups(spans, job, [&](const SpanGroup& group, int worker) {
    run_lanes(filter, group, data_hidden, scratch_[worker], job);
  });
}

void Backpropagation::run_lanes(Filter& filter, const SpanGroup& group, Rows data_hidden,
                                Scratch& scratch, Job& job) const {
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
    for (const auto& [link, transposed] : links_) {
      const int n = select(time + link->lag);
      const Rows signal = scratch.signal.all().select(scratch.lanes.data(), n);
      ops().product(signal, signal, filter.biases(link->target).select(scratch.frames.data(), n),
                    transposed.all());
    }
    const int n = select(time);
    for (int i = 0; i < n; ++i) {
      const int frame = scratch.frames[i];
      const auto probability = row_of(filter.hidden(), frame);
      auto signal = row_of(scratch.signal.all(), scratch.lanes[i]);
      signal *= probability * (1 - probability);
      row_of(filter.biases(Layer::hidden), frame) += signal;
      row_of(data_hidden, frame) += signal;
    }
    job.poll();
  }
}

}  // namespace trbm::core
