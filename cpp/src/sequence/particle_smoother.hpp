#pragma once

#include "sequence/impute_task.hpp"

namespace trbm::core {

struct ImputePlan {
  int particles;
  bool exact;  ///< Whether each particle's RBM is enumerated.
  /// Whether the results are already filled in, to be replaced only where many particles survive.
  bool refines;
};

/// Imputes with particles over the missing entries, weighted by the probabilities of later frames.
void smooth_with_particles(const ImputeTask& task, const ImputePlan& plan);

}  // namespace trbm::core
