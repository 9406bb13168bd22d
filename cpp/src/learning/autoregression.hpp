#pragma once

#include <Eigen/Core>
#include <cstddef>
#include <vector>

#include "inference/schedule.hpp"
#include "learning/team.hpp"
#include "model/network.hpp"
#include "support/job.hpp"

namespace trbm::core {

/// Sets the Gaussian columns' biases, `vv` and `xv` links and variances to a linear autoregression
/// on frames from `first_full_frame` on. Each column is first regressed on its own past; a ridge
/// regression on everything then explains what is left, as far as cross-validation bears it out.
///
/// Returns the floor that each column's variance should keep.
Eigen::ArrayXf start_from_autoregression(Network& network, const Data& data,
                                         const std::vector<Piece>& pieces,
                                         std::size_t first_full_frame, const Team& team, Job& job);

}  // namespace trbm::core
