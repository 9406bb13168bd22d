#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "likelihood/annealer.hpp"
#include "support/job.hpp"

namespace trbm::core {

/// One pair of chains: what Annealer::pose needs, and how many frames' scores it stands for.
struct ChainPair {
  int row;
  bool clamped;
  double weight;
  Bracket result{};
};

/// How far the two directions are apart over some pairs, as weighted sums in nats.
struct Disagreement {
  static Disagreement of(std::span<const ChainPair> pairs);

  double weight = 0;
  double gap = 0;
  double variance = 0;  ///< Of `gap`.
  /// The gap that the pairs' scatter implies. A run's log-weight has a variance of twice its bias,
  /// so this cannot vanish by chance, nor through errors of opposite signs.
  double scatter = 0;

  double worst() const;
};

/// Anneals many pairs on all threads, for as many steps as it takes the two directions to agree.
class Annealing {
 public:
  /// Fewer pairs could not tell whether they agree.
  static constexpr int kFewestPairs = 256;

  Annealing(const Network& network, int max_steps, Key key, Job& job);

  /// Lengthens the annealing until Disagreement::worst() <= allowed or the budget is spent. The
  /// length carries over to the next call. It reorders `pairs`, and advances the job by `progress`.
  Disagreement run(const ConditionalRbm& rbm, ConstRows observed, std::vector<ChainPair>& pairs,
                   double allowed, double progress);

  int steps() const { return steps_; }

 private:
  void anneal(const ConditionalRbm& rbm, ConstRows observed, std::span<ChainPair> pairs,
              double progress_per_pair);

  const Network* network_;
  int max_steps_, steps_;
  Key key_;
  std::uint64_t rounds_ = 0;
  Job* job_;
  std::vector<Annealer> annealers_;  ///< One per worker, from the first run on.
};

}  // namespace trbm::core
