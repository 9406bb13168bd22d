#pragma once

#include "model/network.hpp"
#include "support/job.hpp"

namespace trbm::core {

/// A sensor that idled through training shows only its noise, which standardising magnifies. Once
/// it moves, weights that chance gave it would throw the other columns off. So a column that little
/// explains keeps only the links into others that so many `frames` can tell from zero.
void mute_idle_columns(Network& network, double frames, Job& job);

}  // namespace trbm::core
