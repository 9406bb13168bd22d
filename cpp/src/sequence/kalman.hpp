#pragma once

#include "sequence/impute_task.hpp"

namespace trbm::core {

/// Whether smooth_linearised() suits a model: a quarter or more of its columns follow their field,
/// and it is not so wide that covariances cost too much.
bool suits_linearising(const Network& network);

/// The default. It is shorter for wide frames, whose waiting entries cost more.
int linearised_lookahead(const Network& network);

/// Imputes with a fixed-lag extended Kalman smoother. Each frame's distribution is replaced by the
/// normal one with its mean and covariance, and the mean is made linear in what is unknown about
/// the past. That is exact for a linear autoregression, and no ratio of partition functions is
/// needed.
void smooth_linearised(const ImputeTask& task);

}  // namespace trbm::core
