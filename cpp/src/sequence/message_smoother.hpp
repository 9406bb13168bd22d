#pragma once

#include "sequence/impute_task.hpp"

namespace trbm::core {

/// Imputes binary frames by belief propagation. Each missing entry keeps its own log-odds, to which
/// every later unit that it has a link into adds what it makes of the entry being on against off.
/// Unlike the weights of particles, that is no noisier when more entries are missing.
void smooth_by_messages(const ImputeTask& task);

}  // namespace trbm::core
