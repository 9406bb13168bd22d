#pragma once

#include <vector>

#include "inference/schedule.hpp"
#include "learning/team.hpp"
#include "model/network.hpp"

namespace trbm::core {

/// Starts each binary column, whose bias holds its log-odds, as a Markov chain on its own last
/// value. Small steps would take too long to grow the large weight that a lasting state needs.
void start_from_persistence(Network& network, const Data& data, const std::vector<Piece>& pieces,
                            const Team& team);

}  // namespace trbm::core
