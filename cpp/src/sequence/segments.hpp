#pragma once

#include <vector>

#include "data/schedule.hpp"
#include "model/network.hpp"
#include "support/job.hpp"

namespace trbm::core {

/// A part of a sequence that can be smoothed on its own.
struct Segment {
  /// Its frames, as if they were a whole sequence.
  Recording recording(const Data& data) const;

  Piece read;
  Piece kept;  ///< The frames whose results are used: `read` less the warm-up and the lookahead.
};

/// Cuts long sequences so that threads can share them. A cut depends only on the model and the
/// frames before it, never on the number of threads. Refuses values that the network cannot read.
std::vector<Segment> segments_of(const Network& network, const Data& data, int lookahead, Job& job);

}  // namespace trbm::core
