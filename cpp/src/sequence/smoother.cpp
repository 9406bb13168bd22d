#include "sequence/smoother.hpp"

#include <algorithm>

#include "rbm/enumeration.hpp"
#include "sequence/kalman.hpp"

namespace trbm::core {
namespace {

constexpr int kMostColumnsForParticles = 8;
constexpr double kMostCostPerParticle = 2e4;  // Nominal nanoseconds.
/// Limits on the default lookahead: in frames, and in frames × units, which are kept in memory.
constexpr int kLongLookahead = 256, kMostUnitsAhead = 1 << 18;
/// The last frame of a block still sees this many later ones, or a quarter of the lookahead.
constexpr int kShortestLookahead = 16;

}  // namespace

bool suits_particles(const Network& network) {
  return Enumeration::lists_labels(network) || (network.n_columns() <= kMostColumnsForParticles &&
                                                Enumeration::cost(network) <= kMostCostPerParticle);
}

Smoother smoother_for(const Network& network) {
  if (suits_linearising(network)) return Smoother::kalman;
  return suits_particles(network) ? Smoother::particles : Smoother::guided;
}

int default_lookahead(const Network& network) {
  return std::clamp(kMostUnitsAhead / (network.n_visible() + network.n_hidden()),
                    2 * kShortestLookahead, kLongLookahead);
}

std::pair<std::int64_t, std::int64_t> Evidence::horizon_and_block(std::int64_t time) const {
  const std::int64_t horizon = time + lookahead + 1;
  const std::int64_t block =
      std::max(time + 1, horizon - std::max(kShortestLookahead, lookahead / 4));
  return horizon >= end ? std::pair{end, end} : std::pair{horizon, block};
}

}  // namespace trbm::core
