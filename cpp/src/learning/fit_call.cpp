#include "learning/fit_call.hpp"

#include <bit>
#include <utility>

#include "learning/autoregression.hpp"
#include "learning/defaults.hpp"
#include "learning/epoch_runner.hpp"
#include "learning/limits.hpp"
#include "learning/persistence.hpp"
#include "learning/season.hpp"
#include "learning/start.hpp"
#include "learning/validator.hpp"
#include "model/access.hpp"

namespace trbm::core {
namespace {

/// What each branch of the seed is for.
enum Purpose : std::uint8_t { kWeights = 1, kHeldOut, kUpdates };

/// The mean of a pace that falls linearly.
constexpr double kSteadyPace = 0.5;
constexpr int kEpochsWithoutValidation = 100;

void take_score(Learner& learner, double score) {
  TrainingState& state = learner.state;
  const Course::Verdict verdict = state.course.record(score);
  if (verdict == Course::Verdict::keep_as_best) state.best = learner.network.values();
  if (verdict == Course::Verdict::return_to_best && state.best.size() > 0) {
    learner.network.values() = state.best;
    learner.network.refresh();
  }
}

}  // namespace

Learner FitCall::accept(Settings settings, const std::optional<Model>& start, std::int64_t updates,
                        bool more_to_come) {
  const Network* before = start ? &Access::only_layer(*start, "training") : nullptr;
  Shape shape = measure_columns(data_, team_);
  if (settings.lags && before == nullptr) {  // Before reading what may be gigabytes.
    shape.n_hidden = settings.n_hidden.value_or(1);
    shape.lags = *settings.lags;
    team_.together([&] { check_model_fits(shape); });
  }
  survey_ = survey(data_, shape, team_, job_);
  if (!settings.lags && before == nullptr) {
    survey_.season =
        find_season(data_, visible_columns(survey_, settings.visible, data_), team_, job_);
  }
  Network network = before != nullptr ? continue_from(*before, settings, survey_)
                                      : new_network(settings, survey_, data_);
  check(network);
  choose_learning(settings, network, survey_, more_to_come);
  Learner learner{std::move(settings), std::move(network)};
  learner.grey = has_grey(learner.settings, survey_);
  learner.state.seed = team_.from_first_rank(seed_or_fresh(seed_));
  learner.state.updates = updates;
  learner.state.variance_floors.setZero(learner.network.n_visible());
  const DataSummary held_out =
      survey(options_.validation, learner.network.layout().shape, team_, job_);
  require(held_out.frames == 0 || held_out.visible.count.sum() > 0,
          "validation: every entry is missing");
  learner.state.fingerprint =
      derive(fingerprint_of(learner.settings), survey_.visible.fingerprint,
             survey_.inputs.fingerprint, held_out.visible.fingerprint, team_.ranks());
  Key agreed = fingerprint_of(learner.settings);
  if (team_.ranks() > 1) {
    for (const float value : learner.network.values())
      agreed = derive(agreed, std::bit_cast<std::uint32_t>(value));
  }
  require(team_.sum(team_.from_first_rank(agreed) == agreed ? 0 : 1) == 0,
          "every rank must have the same settings and the same model to start from");
  return learner;
}

void FitCall::check(const Network& network) {
  require(team_.sum(static_cast<double>(data_.n_frames())) > 0, "the data has no frames");
  team_.together([&] {
    check_values(network, data_, job_);
    try {
      if (!options_.validation.sequences.empty() && team_.ranks() == 1) {
        check_data(options_.validation, network.n_visible(), network.n_inputs());
      }
      check_values(network, options_.validation, job_);
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(message("validation: ", error.what()));
    }
  });
}

void FitCall::divide(const Learner& learner, bool stops_itself) {
  first_full_frame_ = first_full_frame(learner.network, data_, team_);
  patchy_ = find_patchy_columns(learner.network, data_, team_, job_);
  const bool given = team_.sum(static_cast<double>(options_.validation.n_frames())) > 0;
  scored_data_ = given ? &options_.validation : &data_;
  split_ = {whole_sequences(data_), whole_sequences(options_.validation)};
  if (stops_itself && !given) {
    split_ = hold_out(data_, derive(learner.state.seed, kHeldOut, team_.rank()));
  }
}

void FitCall::initialise(Learner& learner) {
  Network& network = learner.network;
  if (network.layout().shape.gaussian) {
    learner.state.variance_floors =
        start_from_autoregression(network, data_, split_.training, first_full_frame_, team_, job_);
  }
  randomise(network, survey_, derive(learner.state.seed, kWeights));
  if (starts_from_persistence(learner.settings, survey_)) {
    start_from_persistence(network, data_, split_.training, team_);
  }
  ResidualBasis(network, job_.threads()).leave(job_);
}

void FitCall::train(Learner& learner, bool follows_course) {
  const Settings& settings = learner.settings;
  Network& network = learner.network;
  TrainingState& state = learner.state;
  Optimiser optimiser(network, settings, state.moments, state.variance_floors, patchy_);
  EpochRunner runner(network, settings, data_, split_.training, first_full_frame_, patchy_,
                     optimiser, team_, job_);
  Validator validator(network, *scored_data_, split_.held_out, first_full_frame_, learner.grey,
                      team_, job_);
  const bool keeps_best = follows_course && !settings.epochs && validator.has_frames();
  Course one_pass = Course::fixed(1);
  Course& course = follows_course ? state.course : one_pass;
  if (follows_course && course.epoch == 0) {
    course = plan(learner, runner.updates_per_epoch(), keeps_best);
    if (keeps_best) take_score(learner, validator.score());
  }

  while (!course.finished()) {
    job_.begin("training", static_cast<double>(course.length));
    job_.advance(static_cast<double>(course.epoch));
    Epoch epoch{.epoch = static_cast<int>(state.history.size()) + 1};
    epoch.reconstruction_error = runner.run(
        derive(state.seed, kUpdates), state.updates, [&course, follows_course](double part) {
          return follows_course ? course.pace(part) : kSteadyPace;
        });
    epoch.updates = state.updates;
    ++course.epoch;
    if (validator.has_frames() && course.scores_now()) {
      epoch.validation_score = validator.score();
      if (keeps_best) take_score(learner, *epoch.validation_score);
    }
    state.history.push_back(epoch);
    if (callback_stops(epoch)) break;
  }
  if (keeps_best && state.best.size() > 0) {
    network.values() = std::exchange(state.best, {});
    network.refresh();
  }
}

Course FitCall::plan(const Learner& learner, int updates_per_epoch, bool stops_itself) const {
  if (!stops_itself)
    return Course::fixed(learner.settings.epochs.value_or(kEpochsWithoutValidation));
  return Course::self_stopping(
      epoch_budget(learner.settings, learner.network, survey_, updates_per_epoch),
      updates_per_epoch);
}

bool FitCall::callback_stops(const Epoch& epoch) const {
  bool stops = false;
  team_.together([&] { stops = options_.on_epoch && !options_.on_epoch(epoch); });
  return team_.sum(stops ? 1 : 0) > 0;
}

}  // namespace trbm::core
