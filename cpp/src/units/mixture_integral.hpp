#pragma once

#include <span>

#include "units/units.hpp"

namespace trbm::core {

/// An entry that, given the frame's others, is a mixture of normals of one width.
struct MixtureEntry {
  int place;
  double stddev;
  double observed;  ///< In those deviations, from a_t.
};

/// The sum of the entries' log-densities, each normalised on a grid.
double log_mixture_densities(std::span<const MixtureEntry> entries, EntryMoves& moves);

}  // namespace trbm::core
