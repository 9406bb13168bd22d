/// What a model with an opening measures rather than learns.
#pragma once

#include "learning/learner.hpp"

namespace trbm::core {

/// Sets the opening from the errors that follow cuts of the data at many places. With
/// `only_if_ample`, little data leaves it as it is.
void measure_opening(Network& network, const Data& data, bool only_if_ample, const Team& team,
                     Job& job);

/// Multiplies the variance of each Gaussian column, the hiddens' part included.
void widen(Network& network, const Eigen::ArrayXf& factors, Job& job);

}  // namespace trbm::core
