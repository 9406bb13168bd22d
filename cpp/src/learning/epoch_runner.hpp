#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "learning/centering.hpp"
#include "learning/gradient_tiles.hpp"
#include "learning/optimiser.hpp"
#include "learning/residual_basis.hpp"
#include "learning/team.hpp"

namespace trbm::core {

/// Passes over the training pieces, an update per batch. All its memory is allocated at the start.
class EpochRunner {
 public:
  /// Everything but `pieces` is borrowed.
  EpochRunner(Network& network, const Settings& settings, const Data& data,
              const std::vector<Piece>& pieces, std::size_t first_full_frame,
              std::span<const PatchyColumn> patchy, Optimiser& optimiser, const Team& team,
              Job& job);

  /// Over all ranks; the order of the pieces can change it a little.
  int updates_per_epoch() { return count_updates(pieces_); }

  /// `pace(part)` scales the step sizes at that part of the pass, and `updates` counts on. Returns
  /// the mean squared reconstruction error.
  double run(Key seed, std::int64_t& updates, FunctionRef<double(double)> pace);

 private:
  int count_updates(const std::vector<Piece>& pieces);
  void update(bool has_batch);

  Network* network_;
  const Data* data_;
  Optimiser* optimiser_;
  const Team* team_;
  Job* job_;
  std::vector<Piece> pieces_, shuffled_;
  BatchShape shape_;
  ResidualBasis basis_;
  std::optional<Centering> centering_;
  Schedule schedule_;
  ContrastiveDivergence batch_;
  GradientTiles tiles_;
  Eigen::VectorXf shared_gradient_;  ///< Only in a cluster.
};

}  // namespace trbm::core
