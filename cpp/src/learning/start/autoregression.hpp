/// A linear regression, for the units that follow their field.
#pragma once

#include <Eigen/Core>
#include <cstddef>

#include "learning/learner.hpp"

namespace trbm::core {

/// The time from which a sequence's frames have all the lags that such units lean on, or 0 if that
/// would leave out most frames.
std::size_t first_full_frame(const Network& network, const Data& data, const Team& team);

/// Sets their biases, `vv` and `xv` links and variances, from the full frames. Each column is first
/// regressed on its own past; a ridge regression on everything then explains what is left, as far
/// as cross-validation bears it out. Returns the floor that each column's variance should keep.
Eigen::ArrayXf start_from_autoregression(Network& network, const TrainingSet& set, const Team& team,
                                         Job& job);
/// Those floors for a network that is already fitted. They never raise a variance that it learned.
Eigen::ArrayXf least_variances(const Network& network, const TrainingSet& set, const Team& team,
                               Job& job);

}  // namespace trbm::core
