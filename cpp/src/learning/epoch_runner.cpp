#include "learning/epoch_runner.hpp"

#include <algorithm>
#include <array>

#include "learning/defaults.hpp"
#include "learning/limits.hpp"
#include "support/require.hpp"

namespace trbm::core {
namespace {

/// Training has diverged beyond this squared error per column, in standardised units.
constexpr double kLargestError = 1e8;

BatchShape requested_shape(const Settings& settings) {
  return {*settings.batch_size, *settings.window};
}

BatchShape checked(const Layout& layout, BatchShape shape, const Communicator& communicator) {
  communicator.together([&] { check_batch_fits(layout, shape); });
  return shape;
}

std::unique_ptr<RoundedNetwork> rounded_network(const Learner& learner) {
  const auto& [settings, network, summary, state, learned_own_lags] = learner;
  if (settings.precision == Precision::float32 || !RoundedNetwork::pays(network)) return nullptr;
  return std::make_unique<RoundedNetwork>(network, has_grey(network.columns(), summary),
                                          settings.reconstruction == Reconstruction::mean,
                                          summary.visible.mean.mean());
}

}  // namespace

EpochRunner::EpochRunner(Learner& learner, const TrainingSet& set, const Communicator& communicator,
                         Job& job)
    : learner_(&learner),
      data_(&set.data),
      communicator_(&communicator),
      job_(&job),
      pieces_(cut_to_fill(set.pieces, requested_shape(learner.settings))),
      shape_(checked(learner.network.layout(), trim(requested_shape(learner.settings), pieces_),
                     communicator)),
      schedule_(shape_),
      optimiser_(learner.network, learner.settings, learner.state.optimiser, set.loss_weights,
                 learner.learned_own_lags),
      rounded_(rounded_network(learner)),
      coordinates_(learner.network,
                   *learner.settings.centering ? &learner.state.optimiser.unit_means : nullptr, job,
                   rounded_.get()),

      batch_(learner.network, shape_, learner.settings, set.loss_weights, coordinates_, job,
             rounded_.get(), set.standardised.get()),
      tiles_(learner.network, coordinates_, job, rounded_.get(), shape_.lanes * shape_.window),
      shared_gradient_(communicator.ranks() > 1 ? learner.network.layout().size : 0) {}

int EpochRunner::count_updates(const std::vector<Piece>& pieces) {
  int updates = 0;
  for_each_batch(pieces, shape_, [&](std::span<const Span> /*spans*/) { ++updates; });
  return static_cast<int>(communicator_->largest(updates));
}

double EpochRunner::run(Key seed, FunctionRef<double(double)> rate_factor) {
  std::int64_t& updates = learner_->state.updates;
  shuffled_ = pieces_;
  shuffle(shuffled_, derive(seed, updates, communicator_->rank(), 0));
  const int planned = count_updates(shuffled_);
  // Every frame weighs the same, also in the small batches at the end of a pass.
  const double frames_per_update =
      communicator_->sum(static_cast<double>(count_frames(pieces_))) / planned;

  std::array<double, 2> error_and_frames{};
  coordinates_.forget_shifts();
  schedule_.deal(shuffled_);
  for (int i = 0; i < planned && !optimiser_.diverged(); ++i) {
    const std::span<const Span> spans = schedule_.next();
    const Differences* batch = nullptr;
    if (rounded_) rounded_->refresh(job_);
    communicator_->together([&] {
      if (spans.empty()) return;
      batch = &batch_.run(*data_, spans, derive(seed, updates, communicator_->rank(), 1));
      error_and_frames[0] += batch_.squared_error();
      error_and_frames[1] += batch_.frames();
    });
    optimiser_.begin(rate_factor(static_cast<double>(i) / planned), frames_per_update);
    update(batch);
    ++updates;
    job_->advance(1.0 / planned);
  }
  communicator_->sum(error_and_frames.data(), error_and_frames.size());
  const double error = error_and_frames[0] / std::max(1.0, error_and_frames[1]);
  if (optimiser_.diverged() || !(error < kLargestError * learner_->network.n_visible())) {
    throw Diverged(message("training diverged by update ", updates,
                           "; lower learning_rate or link_learning_rate"));
  }
  return error;
}

void EpochRunner::update(const Differences* batch) {
  const auto apply = [this](const Region& region, ConstRows sum) { optimiser_.apply(region, sum); };
  const auto store = [this](const Region& region, ConstRows sum) {
    copy(region.in(shared_gradient_), sum);
  };
  coordinates_.enter(learner_->network, batch, learner_->state.optimiser.steps, *communicator_);

  if (communicator_->ranks() == 1) {
    tiles_.sum(*batch, apply);
  } else {
    shared_gradient_.setZero();
    if (batch != nullptr) tiles_.sum(*batch, store);
    communicator_->sum(shared_gradient_.data(), shared_gradient_.size());
    tiles_.replay(shared_gradient_, apply);
  }

  coordinates_.leave(learner_->network);
  learner_->network.refresh_labels();
}

}  // namespace trbm::core
