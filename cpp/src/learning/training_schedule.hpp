#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <limits>

namespace trbm::core {

/// A held-out score in nats per frame, and its parts from fixed random groups of the frames.
struct HeldOutScore {
  double total() const;
  /// The standard error of this total less another's, as in a paired t-test.
  double error_against(const HeldOutScore& other) const;

  std::array<double, 16> parts{};
};

/// The learning-rate schedule and early stopping. It is plain data, so that a checkpoint can copy
/// it.
///
/// In a run of fixed length, the rate decays linearly to 0. A run that stops by itself keeps the
/// full rate until the held-out score plateaus or half its budget is spent, and then decays
/// linearly. The epochs that it takes to detect a plateau may overfit, so the best parameters are
/// restored first, and those epochs do not lengthen the decay.
///
/// The score is noisy, and the highest of many is often a lucky one from before the decay. So the
/// parameters that are kept are the latest within two standard errors of the highest.
struct TrainingSchedule {
  enum class Verdict : std::uint8_t { go_on, keep_as_best, return_to_best };

  static TrainingSchedule fixed(int epochs) { return {.length = epochs}; }
  static TrainingSchedule self_stopping(int budget, int updates_per_epoch);

  bool finished() const { return epoch >= length; }
  /// The factor of the learning rates, at `part` of the way through the current epoch.
  double rate_factor(double part) const;
  /// Whether the epoch that just ended is worth scoring. Small data may be overfitted within the
  /// first stride, so that is scored at doubling intervals.
  bool scores_now() const {
    const bool is_early = epoch < stride && std::has_single_bit(static_cast<std::uint64_t>(epoch));
    return is_early || epoch % stride == 0 || finished();
  }
  /// Takes the held-out score after `epoch` epochs, and tells what to do with the parameters.
  Verdict record(const HeldOutScore& score);

  std::int64_t epoch = 0, length = 0;
  std::int64_t decay_from = 0;
  std::int64_t stride = 1;    ///< Epochs between scores.
  std::int64_t patience = 0;  ///< The fewest epochs without progress that make a plateau.
  std::int64_t best_epoch = 0;
  HeldOutScore best_score{{-std::numeric_limits<double>::infinity()}};
};

}  // namespace trbm::core
