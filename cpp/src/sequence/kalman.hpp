/// An extended Kalman smoother. Each frame's distribution is replaced by the normal one with its
/// mean and covariance, and the mean is made linear in what is unknown about the past. That is
/// exact for a linear autoregression, and no ratio of partition functions is needed.
#pragma once

#include "sequence/bridge.hpp"
#include "sequence/impute_task.hpp"

namespace trbm::core {

/// Whether at least a quarter of the columns are real, and a frame's covariance fits in memory.
bool suits_linearising(const Network& network);

void smooth_linearised(const ImputeTask& task);
/// The corrections with which a Bridge conditions paths that continue the first lane of `start`.
Corrections corrections_for(const Cursor& start, const Evidence& evidence, Key seed);

}  // namespace trbm::core
