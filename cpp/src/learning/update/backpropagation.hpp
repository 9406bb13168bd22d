#pragma once

#include <vector>

#include "links/window.hpp"
#include "support/rounded_matrix.hpp"

namespace trbm::core {

/// The RTRBM's extra pass: each frame's dv and dh flow back through the links from the hiddens, as
/// far as the start of the window.
class Backpropagation {
 public:
  Backpropagation(const Network& network, Job& job, bool rounds);

  bool is_needed() const { return !links_.empty(); }

  /// `gradient` is that of the biases: dv and dh. What reaches a frame's hidden input is added to
  /// its dh, and to `data_hidden`, by which it reaches the weights.
  void run(const Window& window, const Biases& gradient, Rows data_hidden);

 private:
  struct Reversed {
    const Link* link;
    Buffer transposed;
    RoundedMatrix rounded;
  };
  struct Scratch {
    Buffer signal;
    std::vector<int> lanes, frames;
  };

  void run_lanes(const SpanGroup& group, ConstRows hidden, const Biases& gradient, Rows data_hidden,
                 Scratch& scratch) const;

  const Network* network_;
  Job* job_;
  std::vector<Reversed> links_;
  std::vector<RoundedMatrix*> to_round_;
  std::vector<Scratch> scratch_;  ///< Per worker.
};

}  // namespace trbm::core
