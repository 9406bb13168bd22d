#pragma once

#include "learning/learner.hpp"

namespace trbm::core {

/// Learning looks one frame ahead, and errors too small to matter there add up in a long sample.
/// This lets the model run, and spends a little likelihood on its moments: it moves the biases of
/// columns whose rates are off, and damps real columns that swing wider than the data.
void match_long_samples(Learner& learner, const Data& data, const Team& team, Job& job);

}  // namespace trbm::core
