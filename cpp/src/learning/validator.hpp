#pragma once

#include <vector>

#include "learning/learner.hpp"
#include "rbm/pseudo_likelihood.hpp"
#include "sequence/filter.hpp"

namespace trbm::core {

/// Scores held-out frames during training.
///
/// The score is their log-likelihood. It is exact where that is cheap. Otherwise it comes from a
/// short annealing in both directions, weighted toward the pessimistic one so that early stopping
/// does not select models whose likelihood is overestimated. Pseudo-likelihood is used only for
/// greyscale data and very large models, since it keeps rising after the chains have stopped mixing
/// and the likelihood has fallen.
class Validator {
 public:
  /// The arguments must outlive the validator. `grey` tells whether a binary column holds values
  /// other than 0 and 1.
  Validator(const Network& network, const TrainingSet& set, bool grey,
            const Communicator& communicator, Job& job);

  /// Whether any rank has frames to score.
  bool has_frames() const { return has_frames_; }
  /// Over all ranks.
  HeldOutScore score();

 private:
  void score_block(std::span<const int> frames, int worker, double* out);

  const Network* network_;
  const Data* data_;
  const Communicator* communicator_;
  Job* job_;
  std::size_t first_scored_;
  std::vector<Piece> pieces_;
  bool has_frames_, is_pseudo_;
  BatchShape shape_;
  Filter filter_;
  Solvers solvers_;
  PerWorker<PseudoLikelihood> pseudo_;
  double scored_share_ = 1;
};

}  // namespace trbm::core
