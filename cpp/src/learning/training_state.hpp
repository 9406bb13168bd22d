#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "learning/training_schedule.hpp"
#include "learning/update/optimiser.hpp"
#include "support/random.hpp"
#include "trbm/training.hpp"

namespace trbm::core {

/// All that changes as a run goes on, besides the parameters.
struct TrainingState {
  /// Whether the sizes in this state match the network, so that a run can resume from it.
  bool fits(const Network& network) const;

  Key seed = 0;
  Key fingerprint = 0;  ///< Of the data and settings.
  std::int64_t updates = 0;
  TrainingSchedule schedule;
  std::vector<Epoch> history;
  OptimiserState optimiser;
  Eigen::VectorXf best;  ///< The parameters with the best held-out score, if the run keeps them.
};

std::string write_checkpoint(const TrainingState& state, const Eigen::VectorXf& parameters);
/// Refuses damaged bytes.
void read_checkpoint(std::string_view bytes, TrainingState& state, Eigen::VectorXf& parameters);

}  // namespace trbm::core
