/// Keeps samples of real columns from growing without bound.
///
/// The hiddens and the other kinds of column add only bounded terms to a bias. So samples stay
/// bounded if the linear autoregression among the real columns is stable. A root may lie at exactly
/// 1, for a column that follows its recent level. Stability is tested by simulating that
/// autoregression from a random past, since its companion matrix is too large to decompose.
#pragma once

#include <Eigen/Core>

#include "links/form.hpp"
#include "model/network.hpp"
#include "support/job.hpp"

namespace trbm::core {

bool is_stable(const Network& network, Job& job);
/// Damps the columns that grow, just enough to stop them. Throws Diverged if that fails.
void stabilise(Network& network, Job& job);

}  // namespace trbm::core
