#include "rbm/effort.hpp"

#include <algorithm>
#include <cmath>

#include "rbm/annealer.hpp"
#include "rbm/enumeration.hpp"
#include "support/require.hpp"

namespace trbm::core {
namespace {

/// How many passes over the weights fit in `budget` multiply-adds, clamped to [least, most].
int visits(const Network& network, double budget, int least, int most) {
  const double weights = static_cast<double>(network.n_visible()) * network.n_hidden();
  return static_cast<int>(std::clamp<double>(budget / weights, least, most));
}

}  // namespace

Effort Effort::for_means(const Network& network) {
  const int chains = visits(network, 2e6, 8, 32);
  return {.enumeration = 1e5,
          .chains = chains,
          .settling = 10,
          .sweeps = 10,
          .most_sweeps = visits(network, 1.5e8 / chains, 0, 160),
          .rounds = true};
}

Effort Effort::for_draws(const Network& network, std::optional<int> sweeps) {
  // Binary frames such as chords lie in deep modes, between which chains mix slowly, so they get a
  // long burn-in. Only narrow frames start it at a higher temperature: in a wide frame that turns
  // on dozens of units at once, and ends in a state far from any that training saw.
  const bool binary = network.columns().all(Unit::binary);
  return {.enumeration = sweeps ? 0 : 2e4,
          .chains = 1,
          .settling = sweeps.value_or(binary ? visits(network, 3e7, 100, 1000) : 100),
          .warm = binary && network.n_visible() <= 128,
          .rounds = true};
}

Effort Effort::for_states(int settling) {
  return {.enumeration = 2e4, .chains = 64, .settling = settling, .rounds = true};
}

Effort Effort::for_training_gaps(int sweeps) {
  sweeps = std::max(sweeps, 10);
  // Unstable links would run away within a long gap, so means stay within 10 standard deviations.
  return {.enumeration = 1e4,
          .chains = 1,
          .settling = sweeps / 3,
          .sweeps = sweeps - sweeps / 3,
          .largest_mean = 10};
}

Effort Effort::for_reconstructions(const Network& network, Reconstruction how, int sweeps) {
  require(how != Reconstruction::mean || !network.columns().any(&UnitKind::encoded),
          "a mean reconstruction needs columns that are binary or Gaussian");
  if (how != Reconstruction::exact) {
    return {.sweeps = sweeps, .sample_visible = how == Reconstruction::sampled};
  }
  require(std::isfinite(Enumeration::cost(network)), "an exact reconstruction needs at most ",
          Enumeration::kMaxBits, " hidden units, or as few columns that are all binary");
  return exact(network);
}

Effort Effort::for_validation() { return {.enumeration = 3e4, .anneals = true, .rounds = true}; }

Effort Effort::for_scores(double rbms) {
  // Enumerate if that is no slower than annealing, or takes at most three seconds for all RBMs.
  return {.enumeration = std::max(2e6, 3e9 / rbms), .anneals = true, .rounds = true};
}

Effort Effort::for_prefixes() { return {.enumeration = 500}; }

Effort Effort::exact(const Network& network) { return {.enumeration = Enumeration::cost(network)}; }

bool Effort::enumerates(const Network& network) const {
  // Enumerating the labels of a model's only column costs about as much as one sweep.
  const bool instead_of_sweeps = enumeration > 0 && (chains > 0 || anneals);
  return Enumeration::cost(network) <= enumeration ||
         (instead_of_sweeps && Enumeration::lists_labels(network));
}

double Effort::cost(const Network& network, int steps) const {
  return enumerates(network) ? Enumeration::cost(network)
                             : 2 * steps * Annealer::cost_per_step(network);
}

}  // namespace trbm::core
