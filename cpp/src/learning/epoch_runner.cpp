#include "learning/epoch_runner.hpp"

#include <algorithm>
#include <array>

#include "learning/limits.hpp"
#include "support/require.hpp"

namespace trbm::core {
namespace {

/// Per column, in standardised units.
constexpr double kLargestError = 1e8;

BatchShape checked(const Layout& layout, BatchShape shape, const Team& team) {
  team.together([&] { check_batch_fits(layout, shape); });
  return shape;
}

}  // namespace

EpochRunner::EpochRunner(Network& network, const Settings& settings, const Data& data,
                         const std::vector<Piece>& pieces, std::size_t first_full_frame,
                         std::span<const PatchyColumn> patchy, Optimiser& optimiser,
                         const Team& team, Job& job)
    : network_(&network),
      data_(&data),
      optimiser_(&optimiser),
      team_(&team),
      job_(&job),
      pieces_(cut_to_fill(pieces, {*settings.batch_size, *settings.window})),
      shape_(
          checked(network.layout(), trim({*settings.batch_size, *settings.window}, pieces_), team)),
      basis_(network, job.threads()),
      schedule_(shape_.lanes, shape_.window),
      batch_(network, shape_,
             {*settings.gibbs_steps, *settings.reconstruction, basis_.applies(), first_full_frame,
              patchy},
             job.threads()),
      tiles_(network, job.threads()),
      shared_gradient_(team.ranks() > 1 ? network.layout().size : 0) {
  if (*settings.centering) centering_.emplace(network, optimiser.moments().unit_means);
}

int EpochRunner::count_updates(const std::vector<Piece>& pieces) {
  int updates = 0;
  schedule_.deal(pieces);
  while (!schedule_.next().empty()) ++updates;
  return static_cast<int>(team_->largest(updates));
}

double EpochRunner::run(Key seed, std::int64_t& updates, FunctionRef<double(double)> pace) {
  shuffled_ = pieces_;
  shuffle(shuffled_, derive(seed, updates, team_->rank(), 0));
  const int planned = count_updates(shuffled_);
  // Every frame weighs the same, also in the small batches at the end of a pass.
  const double frames_per_update = team_->sum(static_cast<double>(count_frames(pieces_))) / planned;

  std::array<double, 2> error_and_frames{};
  schedule_.deal(shuffled_);
  for (int i = 0; i < planned; ++i) {
    const std::vector<Span>& spans = schedule_.next();
    team_->together([&] {
      if (!spans.empty()) batch_.run(*data_, spans, derive(seed, updates, team_->rank(), 1), *job_);
    });
    optimiser_->begin(pace(static_cast<double>(i) / planned), frames_per_update);
    update(!spans.empty());
    ++updates;
    job_->advance(1.0 / planned);
    if (optimiser_->diverged()) break;
    for (int frame = 0; !spans.empty() && frame < batch_.filter().size(); ++frame) {
      if (!batch_.counts(frame)) continue;
      error_and_frames[0] += batch_.squared_error(frame);
      error_and_frames[1] += 1;
    }
  }
  team_->sum(error_and_frames.data(), error_and_frames.size());
  const double error = error_and_frames[0] / std::max(1.0, error_and_frames[1]);
  if (optimiser_->diverged() || !(error < kLargestError * network_->n_visible())) {
    throw Diverged(message("training diverged by update ", updates,
                           "; lower learning_rate or link_learning_rate"));
  }
  return error;
}

void EpochRunner::update(bool has_batch) {
  const auto apply = [this](const Region& region, Rows sum) {
    if (centering_) centering_->centre(region, sum);
    optimiser_->apply(region, sum);
  };
  if (team_->ranks() > 1) {
    shared_gradient_.setZero();
    const auto store = [this](const Region& region, ConstRows sum) {
      copy(region.in(shared_gradient_), sum);
    };
    if (has_batch) tiles_.sum(batch_, store, *job_);
    team_->sum(shared_gradient_.data(), shared_gradient_.size());
  }
  basis_.enter(*job_);
  if (centering_) {
    centering_->enter(has_batch ? &batch_ : nullptr, optimiser_->moments().steps, *team_, *job_);
  }
  if (team_->ranks() > 1) {
    tiles_.replay(shared_gradient_, apply, *job_);
  } else {
    tiles_.sum(batch_, apply, *job_);
  }
  if (centering_) centering_->leave(*job_);
  basis_.leave(*job_);
}

}  // namespace trbm::core
