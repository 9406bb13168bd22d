/// Fixed-lag particle smoothing of the missing entries, with exact weights. The error vanishes as
/// the number of particles grows, but the number needed grows exponentially with the width of a
/// frame. The lag is `most_updates` later frames that have an observed entry, since each of them
/// reduces the number of distinct ancestors.
#pragma once

#include "sequence/impute_task.hpp"
#include "sequence/smoother.hpp"

namespace trbm::core {

/// A missing entry waits for at most `most_updates` later frames that have any observed entry,
/// because each of them thins out the particles that its estimate rests on.
void smooth_with_particles(const ImputeTask& task, int particles, int most_updates);

/// Draws one path from the posterior: runs a particle filter, picks a particle and follows its
/// ancestry. `path` has one lane, and ends up at the end of the evidence. `emit` gets each frame.
void draw_with_particles(Cursor& path, const Evidence& evidence, Key seed,
                         FunctionRef<void(std::int64_t, ConstRows)> emit);

}  // namespace trbm::core
