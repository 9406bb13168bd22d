#include "learning/train.hpp"

#include <utility>

#include "learning/defaults.hpp"
#include "learning/epoch_runner.hpp"
#include "learning/validator.hpp"

namespace trbm::core {
namespace {

/// The rate of a single epoch, which is the mean of a linear decay.
constexpr double kSingleEpochRate = 0.5;
constexpr int kEpochsWithoutValidation = 100;

void return_to_best(Learner& learner) {
  if (learner.state.best.size() == 0) return;
  learner.network.values() = learner.state.best;
  learner.network.refresh();
}

void take_score(Learner& learner, const HeldOutScore& score) {
  const TrainingSchedule::Verdict verdict = learner.state.schedule.record(score);
  if (verdict == TrainingSchedule::Verdict::keep_as_best)
    learner.state.best = learner.network.values();
  if (verdict == TrainingSchedule::Verdict::return_to_best) return_to_best(learner);
}

}  // namespace

void train(Learner& learner, const TrainingSet& set, bool one_more,
           const std::function<bool(const Epoch&)>& on_epoch, const Communicator& communicator,
           Job& job) {
  const Settings& settings = learner.settings;
  TrainingState& state = learner.state;
  EpochRunner runner(learner, set, communicator, job);
  Validator validator(learner.network, set, has_grey(learner.network.columns(), learner.summary),
                      communicator, job);
  const bool keeps_best = !one_more && !settings.epochs && validator.has_frames();
  TrainingSchedule one_pass = TrainingSchedule::fixed(1);
  TrainingSchedule& schedule = one_more ? one_pass : state.schedule;
  if (keeps_best && schedule.epoch == 0) {
    const int updates = runner.updates_per_epoch();
    schedule = TrainingSchedule::self_stopping(
        epoch_budget(settings, learner.network, learner.summary, updates), updates);
    take_score(learner, validator.score());
  } else if (!one_more && schedule.epoch == 0) {
    schedule = TrainingSchedule::fixed(settings.epochs.value_or(kEpochsWithoutValidation));
  }

  for (bool stops = false; !stops && !schedule.finished();) {
    job.begin("training", static_cast<double>(schedule.length));
    job.advance(static_cast<double>(schedule.epoch));
    Epoch epoch{.epoch = static_cast<int>(state.history.size()) + 1};
    epoch.reconstruction_error = runner.run(derive(state.seed, kUpdates), [&](double part) {
      return one_more ? kSingleEpochRate : schedule.rate_factor(part);
    });

    epoch.updates = state.updates;
    ++schedule.epoch;
    if (validator.has_frames() && schedule.scores_now()) {
      const HeldOutScore score = validator.score();
      epoch.validation_score = score.total();
      if (keeps_best) take_score(learner, score);
    }
    state.history.push_back(epoch);
    communicator.together([&] { stops = on_epoch && !on_epoch(epoch); });
    stops = communicator.sum(stops ? 1 : 0) > 0;
  }
  if (keeps_best) return_to_best(learner);
  state.best = {};
}

}  // namespace trbm::core
