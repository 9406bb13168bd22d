/// Approximate smoothing by backward messages and forward sampling, for frames that are too wide
/// for particles.
///
/// Given the past, a frame's posterior is its RBM times the probability of all later evidence. A
/// guide takes the logarithm of that probability to be linear in the frame's units. That is an
/// exponential tilt, which adds to their biases. To estimate it, a few pilot paths are drawn
/// forward. Then, from the last frame back, each frame sums the messages of the later frames that
/// link to it. Where later frames carry no information the tilt is zero, so paths are ordinary
/// samples there. The method ignores interactions between units in the evidence.
#pragma once

#include <optional>
#include "rbm/conditional_rbm.hpp"
#include "sequence/impute_task.hpp"
#include "sequence/messages.hpp"
#include "sequence/smoother.hpp"

namespace trbm::core {

class Guide {
 public:
  /// For the frames that follow the first lane of `start`. Each round draws its pilot paths with
  /// the tilts of the round before, which brings them nearer to the posterior.
  Guide(const Cursor& start, const Evidence& evidence, const Messages& messages, Key seed,
        int rounds = 2);

  /// The RBMs of the frame at `time`, conditioned on later frames too. `room` may hold their
  /// biases.
  ConditionalRbm tilt(const ConditionalRbm& rbm, std::int64_t time, float temperature,
                      Layers& room) const;

 private:
  std::int64_t first_;
  Layers tilts_;  ///< In nats per unit, a row for each frame.
};

/// Imputes with the mean of guided paths. The default number of paths grows with the share of
/// missing entries.
void smooth_guided(const ImputeTask& task, const Messages& messages, std::optional<int> paths);

}  // namespace trbm::core
