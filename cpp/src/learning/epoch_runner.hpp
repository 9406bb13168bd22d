#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "learning/learner.hpp"
#include "learning/update/contrastive_divergence.hpp"
#include "learning/update/gradient_tiles.hpp"

namespace trbm::core {

/// Passes over the training pieces, an update per batch.
class EpochRunner {
 public:
  /// The arguments must outlive the runner.
  EpochRunner(Learner& learner, const TrainingSet& set, const Communicator& communicator, Job& job);

  /// Over all ranks; the order of the pieces can change it a little.
  int updates_per_epoch() { return count_updates(pieces_); }

  /// Runs one epoch, and returns the mean squared reconstruction error. `rate_factor(part)` scales
  /// the learning rates when that part of the epoch is done.
  double run(Key seed, FunctionRef<double(double)> rate_factor);

 private:
  int count_updates(const std::vector<Piece>& pieces);
  /// A rank that has no batch passes null.
  void update(const Differences* batch);

  Learner* learner_;
  const Data* data_;
  const Communicator* communicator_;
  Job* job_;
  std::vector<Piece> pieces_, shuffled_;
  BatchShape shape_;
  Schedule schedule_;
  Optimiser optimiser_;
  std::unique_ptr<RoundedNetwork> rounded_;  ///< Null for float32.
  Coordinates coordinates_;

  ContrastiveDivergence batch_;
  GradientTiles tiles_;
  Eigen::VectorXf shared_gradient_;  ///< Only in a cluster.
};

}  // namespace trbm::core
