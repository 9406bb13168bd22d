/// Training predicts one frame ahead from real history (teacher forcing). So it never sees a burst
/// that has lasted longer than any real one, nor how seldom a first spike grows into a burst. A
/// bursting population is near criticality, where errors too small to show in the held-out
/// likelihood make a long sample saturate or fall silent.
#pragma once

#include <optional>
#include <string>

#include "learning/learner.hpp"

namespace trbm::core {

/// Searches the models near the learned one for one whose long samples have the data's rates of
/// events and size of bursts (the method of simulated moments). Returns a warning if they stay far
/// from the data's.
std::optional<std::string> match_long_samples(Learner& learner, const TrainingSet& set,
                                              const Communicator& communicator, Job& job);

}  // namespace trbm::core
