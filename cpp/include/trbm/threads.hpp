#pragma once

#include "trbm/export.hpp"

namespace trbm {

/// What RunOptions::threads = 0 means now: the cores that affinity, a container's quota and
/// OMP_NUM_THREADS leave. Ranks of a cluster that run on the same cores should divide them.
TRBM_API int default_threads();

}  // namespace trbm
