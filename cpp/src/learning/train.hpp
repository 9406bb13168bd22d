#pragma once

#include <functional>

#include "learning/learner.hpp"

namespace trbm::core {

/// Runs the rest of the learner's schedule, or with `one_more`, one epoch at a constant rate.
/// `on_epoch` may be empty.
void train(Learner& learner, const TrainingSet& set, bool one_more,
           const std::function<bool(const Epoch&)>& on_epoch, const Communicator& communicator,
           Job& job);

}  // namespace trbm::core
