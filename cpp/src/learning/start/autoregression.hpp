/// A linear regression, for the units that follow their field.
#pragma once

#include <Eigen/Core>
#include <cstddef>

#include "learning/learner.hpp"

namespace trbm::core {

/// Of a column, in units of its whole variance.
constexpr float kLeastVariance = 1e-6F;

/// The time from which a sequence's frames have all the dense lags that such units lean on, or 0 if
/// that would leave out most frames.
std::size_t first_full_frame(const Network& network, const Data& data, const Team& team);

/// Sets their biases, `own`, `vv` and `xv` links and variances. Each column is first regressed on
/// its own past; a ridge regression on everything then explains what is left, as far as
/// cross-validation bears it out. Returns the factor by which each column's variance is too small
/// for new frames.
Eigen::ArrayXf start_from_autoregression(Network& network, const TrainingSet& set, const Team& team,
                                         Job& job);

}  // namespace trbm::core
