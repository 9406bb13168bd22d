/// Gaussian columns that are missing for long stretches, such as a sensor that ran for one season.
///
/// Within such a gap the column is whatever the model makes of it. Left to the likelihood, it
/// becomes one more hidden unit that serves the other columns, and its fills lose their meaning or
/// run away. So its parameters learn only where it is observed. Its links get a further penalty:
/// its fills compound their errors frame after frame, and others should lean on them only for
/// cause.
#pragma once

#include <vector>

#include "learning/team.hpp"
#include "model/network.hpp"
#include "support/job.hpp"

namespace trbm::core {

struct PatchyColumn {
  int column;
  double presence;  ///< The share of the data in which it appears.
};

/// The further decay of the links into and out of a column; zero at full presence.
double patchy_penalty(double presence);

/// The data must have passed check_values.
std::vector<PatchyColumn> find_patchy_columns(const Network& network, const Data& data,
                                              const Team& team, Job& job);

}  // namespace trbm::core
