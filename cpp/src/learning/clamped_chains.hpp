#pragma once

#include <optional>
#include <vector>

#include "inference/enumeration.hpp"
#include "inference/filter.hpp"
#include "inference/gibbs.hpp"

namespace trbm::core {

/// Up to this Enumeration::cost, learning affords an exact draw for every frame.
constexpr double kCheapDraw = 10'000;

/// Fills missing entries during learning, exactly where that is cheap, and otherwise by Gibbs
/// sampling with the observed ones clamped.
class ClampedChains {
 public:
  ClampedChains(const Network& network, const Filter& filter, int sweeps, int threads);

  /// Gives the filter its means. Unless `samples` is empty, each frame's row of it gets a draw.
  void fill(const Gaps& gaps, Key key, Rows samples, int worker);

 private:
  struct Scratch {
    std::optional<Enumeration> enumeration;
    std::optional<Gibbs> gibbs;
    Buffer means, probabilities;
  };

  Key key_of(const Gaps& gaps, int row, Key key) const;
  void enumerate(const Gaps& gaps, Key key, Rows samples, Scratch& scratch) const;
  void run_chains(const Gaps& gaps, Key key, Rows samples, Scratch& scratch) const;

  const Network* network_;
  const Filter* filter_;
  int sweeps_;
  bool exact_;
  std::vector<Scratch> scratch_;  ///< Per worker, from its first gap on.
};

}  // namespace trbm::core
