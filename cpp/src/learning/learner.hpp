#pragma once

#include <optional>
#include <vector>

#include "data/outliers.hpp"
#include "data/pieces.hpp"
#include "data/survey.hpp"
#include "learning/loss_weights.hpp"
#include "learning/training_state.hpp"
#include "trbm/training.hpp"

namespace trbm::core {

/// A model in training.
struct Learner {
  Settings settings;  ///< With all choices made.
  Network network;
  DataSummary summary;  ///< Of the first data that it was given.
  TrainingState state;
  /// How many lags of the own link are learned by gradient, for the columns that are not real.
  int learned_own_lags = kMaxLag;
};

/// What a trainer was asked for.
struct FitRequest {
  Settings settings;
  std::optional<Model> start;
  std::int64_t updates = 0;
};

/// Which frames one call learns from, and which it scores.
struct TrainingSet {
  const Data& data;
  std::vector<Piece> pieces;
  const Data& scored_data;
  std::vector<Piece> scored_pieces;
  LossWeights loss_weights;
  std::shared_ptr<const Standardised> standardised, scored_standardised;  ///< With a tracker.
};

/// Refuses listed lags that are too large for the memory, given the widths of the data.
void check_request_fits(const FitRequest& request, Shape shape, const Communicator& communicator);

/// A learner for this data. Its parameters are copied from the request's `start`. Without one, the
/// tracker is fitted and all others are zero. With `more_to_come`, the data is only the first part
/// of what it will learn from.
Learner new_learner(const FitRequest& request, const CleanedData& data,
                    const CleanedData& validation, Key seed, bool more_to_come,
                    const Communicator& communicator, Job& job);

/// Moves a tracker toward its fit to more data, by that data's share of all the frames so far. Data
/// that is too short for its own link leaves it alone.
void refit_tracker(Learner& learner, const Data& data, const Communicator& communicator, Job& job);

/// Refuses data that the network cannot read.
void check_values(const Network& network, const Data& data, const Data& validation,
                  const Communicator& communicator, Job& job);

/// Chooses the frames to train on and to score. Without validation data, a run that `stops_itself`
/// (early stopping) holds out part of the training data.
TrainingSet split_for_training(const Learner& learner, const CleanedData& data,
                               const Data& validation, bool stops_itself,
                               const Communicator& communicator, Job& job);

/// Indices for derive(), which give each use of the seed its own random numbers.
enum Purpose : std::uint8_t { kWeights = 1, kHeldOut, kUpdates };

}  // namespace trbm::core
