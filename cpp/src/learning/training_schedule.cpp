#include "learning/training_schedule.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace trbm::core {
namespace {

constexpr int kUpdatesPerScore = 20, kPatienceInUpdates = 300, kPatienceInScores = 3;
/// A score can cost as much as several epochs.
constexpr int kMostScores = 12;

}  // namespace

double HeldOutScore::total() const { return std::accumulate(parts.begin(), parts.end(), 0.0); }

double HeldOutScore::error_against(const HeldOutScore& other) const {
  const auto count = static_cast<double>(parts.size());
  const double mean = (total() - other.total()) / count;
  double squares = 0;
  for (std::size_t k = 0; k < parts.size(); ++k)
    squares += std::pow(parts[k] - other.parts[k] - mean, 2);
  return std::sqrt(squares * count / (count - 1));
}

TrainingSchedule TrainingSchedule::self_stopping(int budget, int updates_per_epoch) {
  const int stride = std::max((kUpdatesPerScore + updates_per_epoch - 1) / updates_per_epoch,
                              budget / kMostScores);
  return {.length = budget,
          .decay_from = budget / 2,
          .stride = stride,
          .patience = std::max(kPatienceInScores * stride, kPatienceInUpdates / updates_per_epoch)};
}

double TrainingSchedule::rate_factor(double part) const {
  const double left = static_cast<double>(length - epoch) - part;
  return std::min(1.0, left / static_cast<double>(length - decay_from));
}

TrainingSchedule::Verdict TrainingSchedule::record(const HeldOutScore& score) {
  if (score.total() > best_score.total()) {
    best_score = score;
    best_epoch = epoch;
    return Verdict::keep_as_best;
  }
  if (epoch < decay_from && epoch - best_epoch >= std::max(patience, epoch / 4)) {
    decay_from = epoch;
    length = epoch + std::max(best_epoch, std::min(patience, 2 * best_epoch + 1));
    return Verdict::return_to_best;
  }
  const bool is_as_good = best_score.total() - score.total() < 2 * score.error_against(best_score);
  return is_as_good && epoch > decay_from ? Verdict::keep_as_best : Verdict::go_on;
}

}  // namespace trbm::core
