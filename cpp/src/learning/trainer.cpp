#include <optional>
#include <utility>

#include "data/outliers.hpp"
#include "learning/long_run/moments.hpp"
#include "learning/long_run/stability.hpp"
#include "learning/settings.hpp"
#include "learning/start/assemblies.hpp"
#include "learning/start/start.hpp"
#include "learning/train.hpp"
#include "model/access.hpp"
#include "trbm/training.hpp"

namespace trbm {

using namespace core;

namespace {

CleanedData clean_validation(const FitOptions& options, const FitRequest& request,
                             const Communicator& communicator, Job& job) {
  try {
    return {options.validation, request.settings, communicator, job};
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(message("validation: ", error.what()));
  }
}

/// Records which columns were trained on greyscale values as means, so that `sample` gives means
/// for them too. If the new data has none, a model to start from keeps its own.
void mark_grey(Learner& learner, const FitRequest& request) {
  const Columns& columns = learner.network.columns();
  std::vector<int> places;
  for (int i = 0; i < columns.size(); ++i) {
    if (columns.is(i, Unit::binary) && learner.summary.visible.not_binary[i] > 0)
      places.push_back(i);
  }
  if (places.empty() && request.start) {
    places = Access::only_layer(*request.start, "training").grey();
  } else if (learner.settings.reconstruction != Reconstruction::mean) {
    places.clear();
  }
  learner.network.set_grey(std::move(places));
}

}  // namespace

struct Trainer::State {
  /// `fit`, or with `partial`, `partial_fit`. The learner changes only once the data is accepted.
  void run(const Data& given, const FitOptions& options, const RunOptions& run, bool partial) {
    Job job(run);
    const Communicator communicator(options.cluster);
    const bool continues = partial && learner;
    const Shape shape = measure_columns(given, communicator);
    if (!continues) check_request_fits(request, shape, communicator);
    CleanedData data(given, request.settings, communicator, job);
    const CleanedData validation = clean_validation(options, request, communicator, job);
    std::optional<Learner> fresh;
    if (continues) {
      check_values(learner->network, data, validation, communicator, job);
      refit_tracker(*learner, data, communicator, job);
    } else {
      fresh = new_learner(request, data, validation, seed_or_fresh(run.seed), partial, communicator,
                          job);
    }
    data.restore_angles(given, (fresh ? fresh : learner)->settings.visible);
    wild_cells = data.wild();
    const TrainingSet set =
        split_for_training(fresh ? *fresh : *learner, data, validation,
                           !partial && !request.settings.epochs, communicator, job);
    if (fresh) {
      if (!request.start) {
        start_parameters(*fresh, set, communicator, job);
        start_from_assemblies(*fresh, set, communicator, job);
      }
      mark_grey(*fresh, request);
      learner = std::move(fresh);
    }
    core::train(*learner, set, partial, options.on_epoch, communicator, job);
    stabilise_and_calibrate(set, partial, communicator, job);
  }

  /// The steps after the last epoch. Links are not damped if the caller started from unstable ones,
  /// and long samples are not calibrated if the caller fixed the number of epochs.
  void stabilise_and_calibrate(const TrainingSet& set, bool partial,
                               const Communicator& communicator, Job& job) {
    warnings.clear();
    if (request.start && !is_stable(Access::only_layer(*request.start, "training"), job)) return;
    if (!learner->network.layout().has_tracker()) stabilise(learner->network, job);
    if (partial || request.settings.epochs) return;
    if (auto warning = match_long_samples(*learner, set, communicator, job))
      warnings.push_back(*warning);
  }

  const Learner& fitted() const {
    if (!learner) throw std::invalid_argument("the trainer has not been given data yet");
    return *learner;
  }

  FitRequest request;
  std::optional<Learner> learner;
  std::vector<Cell> wild_cells;
  std::vector<std::string> warnings;
};

Trainer::Trainer(const Settings& settings) : state_(std::make_unique<State>()) {
  check_settings(settings);
  state_->request.settings = settings;
}

Trainer::Trainer(const Model& start, const Settings& settings, std::int64_t updates,
                 const Settings& earlier)
    : Trainer(carry_over(settings, earlier)) {
  Access::only_layer(start, "training");
  state_->request.start = start;
  state_->request.updates = updates;
}

Trainer::Trainer(Trainer&&) noexcept = default;
Trainer& Trainer::operator=(Trainer&&) noexcept = default;
Trainer::~Trainer() = default;

void Trainer::fit(const Data& data, const FitOptions& options, const RunOptions& run) {
  state_->run(data, options, run, false);
}

void Trainer::partial_fit(const Data& data, const FitOptions& options, const RunOptions& run) {
  state_->run(data, options, run, true);
}

std::string Trainer::checkpoint() const {
  return write_checkpoint(state_->fitted().state, state_->fitted().network.values());
}

void Trainer::resume(std::string_view checkpoint, const Data& data, const FitOptions& options,
                     const RunOptions& run) {
  TrainingState saved;
  Eigen::VectorXf parameters;
  read_checkpoint(checkpoint, saved, parameters);
  require(run.seed.value_or(saved.seed) == saved.seed || options.cluster.ranks > 1,
          "the checkpoint is from a run with another seed");
  Job job(run);
  const Communicator communicator(options.cluster);
  check_request_fits(state_->request, measure_columns(data, communicator), communicator);
  CleanedData cleaned(data, state_->request.settings, communicator, job);
  const CleanedData validation = clean_validation(options, state_->request, communicator, job);
  Learner learner =
      new_learner(state_->request, cleaned, validation, saved.seed, false, communicator, job);
  require(saved.fingerprint == learner.state.fingerprint,
          "the checkpoint is from a run with other data or settings");
  require(saved.fits(learner.network) && parameters.size() == learner.network.values().size(),
          "the checkpoint is damaged");
  learner.state = std::move(saved);
  learner.network.values() = std::move(parameters);
  learner.network.refresh();
  mark_grey(learner, state_->request);
  cleaned.restore_angles(data, learner.settings.visible);
  state_->wild_cells = cleaned.wild();
  const TrainingSet set =
      split_for_training(learner, cleaned, validation, !learner.settings.epochs, communicator, job);
  core::train(state_->learner.emplace(std::move(learner)), set, false, options.on_epoch,
              communicator, job);
  state_->stabilise_and_calibrate(set, false, communicator, job);
}

bool Trainer::has_model() const { return state_->learner.has_value(); }

Model Trainer::model() const { return Access::wrap(state_->fitted().network); }

const Settings& Trainer::settings() const {
  return state_->learner ? state_->learner->settings : state_->request.settings;
}

const std::vector<Epoch>& Trainer::history() const {
  static const std::vector<Epoch> kNone;
  return state_->learner ? state_->learner->state.history : kNone;
}

const std::vector<Cell>& Trainer::wild_cells() const { return state_->wild_cells; }

const std::vector<std::string>& Trainer::warnings() const { return state_->warnings; }

Model train(const Data& data, const Settings& settings, const FitOptions& options,
            const RunOptions& run) {
  Trainer trainer(settings);
  trainer.fit(data, options, run);
  return trainer.model();
}

}  // namespace trbm
