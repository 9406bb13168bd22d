#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "learning/batches.hpp"
#include "learning/patchy_columns.hpp"
#include "learning/survey.hpp"
#include "learning/training_state.hpp"
#include "trbm/training.hpp"

namespace trbm::core {

/// A model in training.
struct Learner {
  Settings settings;  ///< With all choices made.
  Network network;
  TrainingState state;
  bool grey = false;  ///< Whether a binary column held other values than 0 and 1.
};

/// The steps of one call of the trainer, on one set of data.
class FitCall {
 public:
  FitCall(const Data& data, const FitOptions& options, const RunOptions& run)
      : data_(data), options_(options), seed_(run.seed), job_(run), team_(options.cluster) {}

  /// A learner for this data, whose parameters are those of `start` or else zero. With
  /// `more_to_come`, the data is only the first part of what it will learn from.
  Learner accept(Settings settings, const std::optional<Model>& start, std::int64_t updates,
                 bool more_to_come = false);
  /// Refuses data that the network cannot read.
  void check(const Network& network);
  /// Decides which frames are learned from and which are scored.
  void divide(const Learner& learner, bool stops_itself);
  void initialise(Learner& learner);
  /// Runs the rest of the learner's course, or else one more epoch at a steady pace.
  void train(Learner& learner, bool follows_course);

 private:
  Course plan(const Learner& learner, int updates_per_epoch, bool stops_itself) const;
  bool callback_stops(const Epoch& epoch) const;

  const Data& data_;
  const FitOptions& options_;
  std::optional<std::uint64_t> seed_;
  Job job_;
  Team team_;
  DataSummary survey_;
  Split split_;
  std::vector<PatchyColumn> patchy_;
  const Data* scored_data_ = nullptr;
  std::size_t first_full_frame_ = 0;
};

}  // namespace trbm::core
