#pragma once

#include <optional>

#include "inference/enumeration.hpp"
#include "likelihood/annealer.hpp"

namespace trbm::core {

/// Scores one frame at a time on the calling thread: exactly where enumeration is cheap, otherwise
/// by a few short annealings. A score follows from its frame and RBM alone. Only the constructor
/// allocates.
class FrameScorer {
 public:
  explicit FrameScorer(const Network& network);

  /// The log-probability, in the user's units, of the entries of `observed` that are not NaN under
  /// the first row of `rbm`. NaN for an empty frame. Refuses grey binary values.
  double score(const ConditionalRbm& rbm, const float* observed);

 private:
  double log_partition(const ConditionalRbm& rbm, const float* clamped, const float* frame);

  Enumeration enumeration_;
  std::optional<Annealer> annealer_;
};

}  // namespace trbm::core
