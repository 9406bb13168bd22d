#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "learning/course.hpp"
#include "learning/optimiser.hpp"
#include "support/random.hpp"
#include "trbm/training.hpp"

namespace trbm::core {

/// All that changes as a run goes on, besides the parameters.
struct TrainingState {
  /// Whether a run on this network can safely go on from here.
  bool fits(const Network& network) const;

  Key seed = 0;
  Key fingerprint = 0;  ///< Of the data and settings.
  std::int64_t updates = 0;
  Course course;
  std::vector<Epoch> history;
  Moments moments;
  Eigen::ArrayXf variance_floors;
  Eigen::VectorXf best;  ///< The parameters with the best held-out score, if the run keeps them.
};

/// Of settings that have all their choices made.
Key fingerprint_of(const Settings& settings);

std::string write_checkpoint(const TrainingState& state, const Eigen::VectorXf& parameters);
/// Refuses damaged bytes.
void read_checkpoint(std::string_view bytes, TrainingState& state, Eigen::VectorXf& parameters);

}  // namespace trbm::core
