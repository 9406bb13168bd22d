#pragma once

#include <optional>

#include "inference/enumeration.hpp"
#include "inference/gibbs.hpp"

namespace trbm::core {

/// Draws one frame from each of up to `capacity` RBMs: exactly where enumeration is cheap,
/// otherwise from a Gibbs chain of its own. Each thread needs one.
class FrameSampler {
 public:
  /// If `sweeps` is given, every free entry comes from a chain of that length.
  FrameSampler(const Network& network, int capacity, bool tabulate, std::optional<int> sweeps);

  /// `observed` is one row for all, with NaN where free, or empty. `hidden` gets binary states.
  void draw(const ConditionalRbm& rbm, ConstRows observed, float temperature, const Key* keys,
            Rows visible, Rows hidden);

 private:
  std::optional<int> sweeps_;
  Enumeration enumeration_;
  Gibbs gibbs_;
};

}  // namespace trbm::core
