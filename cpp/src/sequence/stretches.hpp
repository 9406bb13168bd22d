#pragma once

#include <vector>

#include "data/schedule.hpp"
#include "model/network.hpp"
#include "support/job.hpp"

namespace trbm::core {

/// A part of a sequence that can be smoothed on its own.
struct Stretch {
  /// Its frames, as if they were a whole sequence.
  Recording recording(const Data& data) const;

  Piece read;
  Piece kept;  ///< Within those, after a run-up and before the lookahead.
};

/// Cuts long sequences, at places that follow from the model and the frames before them alone.
/// Refuses values that the network cannot read.
std::vector<Stretch> stretches_of(const Network& network, const Data& data, int lookahead,
                                  Job& job);

}  // namespace trbm::core
