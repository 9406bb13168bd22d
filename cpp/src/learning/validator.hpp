#pragma once

#include <memory>
#include <vector>

#include "inference/enumeration.hpp"
#include "learning/batches.hpp"
#include "learning/clamped_chains.hpp"
#include "learning/team.hpp"
#include "likelihood/pseudo_likelihood.hpp"

namespace trbm::core {

/// Scores held-out frames while the network learns: by their likelihood where that is exact and
/// cheap, and otherwise by their pseudo-likelihood. Annealing would be slow, and if it were cut
/// short, stopping would select for its error.
class Validator {
 public:
  /// Everything but `pieces` is borrowed.
  Validator(const Network& network, const Data& data, const std::vector<Piece>& pieces,
            std::size_t first_full_frame, const Team& team, Job& job);

  /// Whether any rank has frames to score.
  bool has_frames() const { return has_frames_; }
  /// In nats per frame, over all ranks.
  double score();

 private:
  void score_block(int first, int count, int worker);

  const Network* network_;
  const Data* data_;
  const Team* team_;
  Job* job_;
  std::size_t first_full_frame_;
  std::vector<Piece> pieces_;
  bool has_frames_;
  BatchShape shape_;
  PieceFilter filter_;
  ClampedChains clamped_;
  std::vector<Enumeration> enumerations_;  ///< Per worker, or else:
  std::vector<PseudoLikelihood> pseudo_likelihoods_;
  std::vector<double> scores_;
};

}  // namespace trbm::core
