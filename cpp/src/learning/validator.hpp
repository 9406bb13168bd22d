#pragma once

#include <optional>
#include <vector>

#include "inference/enumeration.hpp"
#include "learning/batches.hpp"
#include "learning/clamped_chains.hpp"
#include "learning/team.hpp"
#include "likelihood/annealer.hpp"
#include "likelihood/pseudo_likelihood.hpp"

namespace trbm::core {

/// Scores held-out frames while the network learns.
///
/// The score is their log-likelihood: exact where that is cheap, and otherwise from a short
/// annealing in both directions, leaning to the pessimistic one so that stopping does not select
/// for its error. Pseudo-likelihood stands in only for grey values and for very large models, since
/// it goes on rising after the chains have stopped mixing and the likelihood has fallen.
class Validator {
 public:
  /// Everything but `pieces` is borrowed. `grey` tells whether a binary column holds other values.
  Validator(const Network& network, const Data& data, const std::vector<Piece>& pieces,
            std::size_t first_full_frame, bool grey, const Team& team, Job& job);

  /// Whether any rank has frames to score.
  bool has_frames() const { return has_frames_; }
  /// In nats per frame, over all ranks.
  double score();

 private:
  struct Scorer {
    std::optional<PseudoLikelihood> pseudo;
    std::optional<Enumeration> enumeration;
    std::optional<Annealer> annealer;
  };

  void score_block(Scorer& scorer, const int* frames, int count, double* out) const;
  void add_log_partitions(Scorer& scorer, const int* frames, int count, bool clamped,
                          double* out) const;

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
  std::vector<Scorer> scorers_;  ///< Per worker.
  double scored_share_ = 1;
};

}  // namespace trbm::core
