#pragma once

#include "learning/learner.hpp"

namespace trbm::core {

/// Starts each binary column, whose bias holds its log-odds, as a Markov chain on its own last
/// value. Small steps would take too long to grow the large weight that a lasting state needs.
/// Sparse frames such as chords are better explained by the hidden units, and are left alone.
void start_from_persistence(Network& network, const TrainingSet& set, const DataSummary& summary,
                            const Team& team);

}  // namespace trbm::core
