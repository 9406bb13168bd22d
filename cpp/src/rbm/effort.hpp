/// The computational budget for inference in one frame's RBM, for each kind of query. The Solver
/// chooses its methods from this alone.
#pragma once

#include <optional>

#include "rbm/conditional_rbm.hpp"
#include "trbm/training.hpp"

namespace trbm::core {

struct Effort {
  /// Predictions, and the filter's missing entries.
  static Effort for_means(const Network& network);
  /// New frames. If `sweeps` is given, every free entry comes from a chain of that length.
  static Effort for_draws(const Network& network, std::optional<int> sweeps = {});
  /// Many hidden states of one RBM.
  static Effort for_states(int settling);
  /// Missing entries during training with CD-k, where k is `sweeps`.
  static Effort for_training_gaps(int sweeps);
  /// The negative phase of CD-k, where k is `sweeps`. Refuses an exact reconstruction of a model
  /// that is too large for it.
  static Effort for_reconstructions(const Network& network, Reconstruction how, int sweeps);
  static Effort for_validation();
  /// The likelihoods of this many RBMs.
  static Effort for_scores(double rbms);
  /// The particle filter over a sample's prefix. It has many particles, so it is used only if
  /// enumeration is very cheap.
  static Effort for_prefixes();
  static Effort exact(const Network& network);

  /// Whether every frame of this network is enumerated.
  bool enumerates(const Network& network) const;
  /// Nominal nanoseconds for one frame's log partition function, if annealed for `steps` each way.
  double cost(const Network& network, int steps) const;

  /// Enumerate if that is estimated to take at most this many nanoseconds.
  double enumeration = 0;

  // The rest applies where enumeration would take longer.
  bool anneals = false;
  int chains = 0;     ///< Per RBM.
  int settling = 0;   ///< Burn-in sweeps.
  bool warm = false;  ///< Start at a higher temperature, to escape shallow modes.
  /// Means are averaged over `sweeps` sweeps. That number then doubles in each round, until the
  /// chains agree or the total would pass `most_sweeps`.
  int sweeps = 0, most_sweeps = 0;
  bool sample_visible = true;  ///< Otherwise a reconstruction's visibles are their means.
  bool rounds = false;         ///< Whether chains of binary units may run in 16 bits.
  float largest_mean = kLargestGuess;
};

}  // namespace trbm::core
