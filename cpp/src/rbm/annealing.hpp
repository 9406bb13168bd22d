#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "rbm/solver.hpp"

namespace trbm::core {

/// How far forward and reverse annealing disagree. A "pair" is one forward and one reverse chain.
/// The members are sums over pairs, in nats, weighted by how many frames' scores each pair stands
/// for.
struct Disagreement {
  static Disagreement of(std::span<const LogZRequest> pairs);

  double weight = 0;
  double gap = 0;
  double variance = 0;  ///< Of `gap`.
  /// The gap that the variance across pairs implies: normal log importance weights have a variance
  /// of twice their bias. Unlike the mean gap, this cannot vanish through errors of opposite signs.
  double scatter = 0;

  double worst() const;
};

/// Anneals many pairs of chains on all threads, and lengthens the schedule until the two directions
/// agree.
///
/// Pairs run in batches of doubling size. Earlier runs determine a batch's number of steps, their
/// spacing in beta, and which pairs get more of them. No pair is kept or rerun because of its own
/// result, which would bias the estimate.
class Annealing {
 public:
  /// With fewer pairs, the measured disagreement would be too noisy to act on.
  static constexpr int kFewestPairs = 256;
  static constexpr int kPairsPerBlock = 64;

  Annealing(Solvers& solvers, int max_steps, Key key, Job& job);

  /// Lengthens the annealing until Disagreement::worst() <= allowed or the budget is spent. The
  /// schedule carries over to the next call. It reorders `pairs`, and advances the job by
  /// `progress`.
  Disagreement run(const ConditionalRbm& rbm, ConstRows observed, std::vector<LogZRequest>& pairs,
                   double allowed, double progress);

 private:
  struct Batch {
    std::span<LogZRequest> pairs;
    int steps = 0;  ///< The mean number of steps per pair in its last run; 0 before the first.
    Disagreement found;
  };

  void anneal(const ConditionalRbm& rbm, ConstRows observed, std::span<LogZRequest> pairs,
              int steps, double progress_per_pair);
  void share_steps(const ConditionalRbm& rbm, ConstRows observed, std::vector<LogZRequest>& pairs,
                   int steps);
  Batch* plan(std::vector<Batch>& batches, double allowed_per_weight, bool agreed);

  Solvers* solvers_;
  int max_steps_;
  AnnealingSchedule schedule_;
  Key key_;
  std::uint64_t rounds_ = 0;
  Job* job_;
};

}  // namespace trbm::core
