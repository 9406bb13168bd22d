#include <optional>
#include <utility>

#include "learning/fit_call.hpp"
#include "learning/limits.hpp"
#include "model/access.hpp"
#include "trbm/training.hpp"

namespace trbm {

using core::FitCall;
using core::Learner;
using core::require;

struct Trainer::State {
  /// Replaces the learner, but only once the data has been accepted.
  void begin(FitCall& call, bool stops_itself, bool more_to_come) {
    Learner fresh = call.accept(requested, start, updates, more_to_come);
    call.divide(fresh, stops_itself);
    if (!start) call.initialise(fresh);
    learner = std::move(fresh);
  }

  const Learner& fitted() const {
    if (!learner) throw std::invalid_argument("the trainer has not been given data yet");
    return *learner;
  }

  Settings requested;
  std::optional<Model> start;
  std::int64_t updates = 0;
  std::optional<Learner> learner;
};

Trainer::Trainer(const Settings& settings) : state_(std::make_unique<State>()) {
  core::check_settings(settings);
  state_->requested = settings;
}

Trainer::Trainer(const Model& start, const Settings& settings, std::int64_t updates)
    : Trainer(settings) {
  core::Access::only_layer(start, "training");
  state_->start = start;
  state_->updates = updates;
}

Trainer::Trainer(Trainer&&) noexcept = default;
Trainer& Trainer::operator=(Trainer&&) noexcept = default;
Trainer::~Trainer() = default;

void Trainer::fit(const Data& data, const FitOptions& options, const RunOptions& run) {
  FitCall call(data, options, run);
  state_->begin(call, !state_->requested.epochs, false);
  call.train(*state_->learner, true);
}

void Trainer::partial_fit(const Data& data, const FitOptions& options, const RunOptions& run) {
  FitCall call(data, options, run);
  if (state_->learner) {
    call.check(state_->learner->network);
    call.divide(*state_->learner, false);
  } else {
    state_->begin(call, false, true);
  }
  call.train(*state_->learner, false);
}

std::string Trainer::checkpoint() const {
  return core::write_checkpoint(state_->fitted().state, state_->fitted().network.values());
}

void Trainer::resume(std::string_view checkpoint, const Data& data, const FitOptions& options,
                     const RunOptions& run) {
  core::TrainingState saved;
  Eigen::VectorXf parameters;
  core::read_checkpoint(checkpoint, saved, parameters);
  require(run.seed.value_or(saved.seed) == saved.seed || options.cluster.ranks > 1,
          "the checkpoint is from a run with another seed");
  FitCall call(data, options, run);
  Learner learner = call.accept(state_->requested, state_->start, state_->updates);
  require(saved.fingerprint == learner.state.fingerprint,
          "the checkpoint is from a run with other data or settings");
  require(saved.fits(learner.network) && parameters.size() == learner.network.values().size(),
          "the checkpoint is damaged");
  learner.state = std::move(saved);
  learner.network.values() = std::move(parameters);
  learner.network.refresh();
  call.divide(learner, !learner.settings.epochs);
  call.train(state_->learner.emplace(std::move(learner)), true);
}

bool Trainer::has_model() const { return state_->learner.has_value(); }

Model Trainer::model() const { return core::Access::wrap(state_->fitted().network); }

const Settings& Trainer::settings() const {
  return state_->learner ? state_->learner->settings : state_->requested;
}

const std::vector<Epoch>& Trainer::history() const {
  static const std::vector<Epoch> kNone;
  return state_->learner ? state_->learner->state.history : kNone;
}

Model train(const Data& data, const Settings& settings, const FitOptions& options,
            const RunOptions& run) {
  Trainer trainer(settings);
  trainer.fit(data, options, run);
  return trainer.model();
}

}  // namespace trbm
