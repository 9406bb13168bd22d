#pragma once

#include <span>
#include <vector>

#include "inference/filter.hpp"

namespace trbm::core {

/// The RTRBM's extra pass: each frame's dv and dh flow back through the links from the hiddens, as
/// far as the start of the window.
class Backpropagation {
 public:
  Backpropagation(const Network& network, int threads);

  bool is_needed() const { return !links_.empty(); }

  /// The filter's biases hold dv and dh. What reaches a frame's hidden input is added to its dh,
  /// and to `data_hidden`, by which it reaches the weights.
  void run(Filter& filter, std::span<const Span> spans, Rows data_hidden, Job& job);

 private:
  struct Reversed {
    const Link* link;
    Buffer transposed;
  };
  struct Scratch {
    Buffer signal;
    std::vector<int> lanes, frames;
  };

  void run_lanes(Filter& filter, const SpanGroup& group, Rows data_hidden, Scratch& scratch,
                 Job& job) const;

  const Network* network_;
  std::vector<Reversed> links_;
  std::vector<Scratch> scratch_;  ///< Per worker.
};

}  // namespace trbm::core
