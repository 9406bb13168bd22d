#include "inference/prefix.hpp"

#include <algorithm>

#include "inference/resampling.hpp"
#include "model/access.hpp"

namespace trbm::core {
namespace {

constexpr std::size_t kLongestEnd = 48;
constexpr double kParticleBudget = 500;  // Per frame; see Enumeration::cost.
constexpr std::size_t kFewestParticles = 256, kMostPrefixParticles = 65'536;
constexpr double kLeastSurvivors = 8;

bool has_open_states(const Network& network, const SampleOptions& options) {
  return options.prefix.rows > 0 && reads_states(network, options);
}

/// Where the end of the prefix begins: at its first incomplete frame, or, without `weights` to
/// correct the paths by later frames, at its last run of incomplete frames.
std::size_t start_of_end(const Network& network, const SampleOptions& options, bool weights) {
  std::size_t start = options.prefix.rows;
  const std::size_t earliest = start - std::min(start, kLongestEnd);
  if (has_open_states(network, options)) return earliest;
  Buffer frame(1, network.n_visible());
  for (std::size_t t = start; t-- > earliest;) {
    if (network.visible_columns().read(options.prefix, t, kPrefix, frame.all().data) > 0) {
      start = t;
    } else if (!weights) {
      break;
    }
  }
  return start;
}

}  // namespace

Prefix::Prefix(const Model& model, const SampleOptions& options, Key seed, Job& job)
    : model_(model),
      options_(options),
      filter_(model),
      frames_read_(options.prefix.rows),
      origins_(options.n_samples) {
  const Network& network = *Access::layers(model).front();
  // Particles over missing Gaussian entries would collapse.
  const bool weights =
      Enumeration::cost(network) <= kParticleBudget &&
      (has_open_states(network, options) || !network.visible_columns().any_gaussian());
  if (model.n_layers() == 1) frames_read_ = start_of_end(network, options, weights);

  job.parallel_for(1, [&](std::size_t, int) {
    for (std::size_t t = 0; t < frames_read_; ++t) {
      filter_.read_inputs(options.inputs, t, kInputs);
      filter_.read(options.prefix, t, kPrefix);
      filter_.step();
      job.poll();
    }
    if (weights && frames_read_ < options.prefix.rows) run_particles(network, seed, job);
  });
}

void Prefix::run_particles(const Network& network, Key seed, Job& job) {
  const std::size_t most = kMostPrefixParticles / (1 + network.layout().max_lag / 32);
  const auto count = static_cast<int>(std::min(2 * options_.n_samples + kFewestParticles, most));
  LaneHistory& history = particles_.emplace(model_, options_, count).history(0);
  history.branch_from(filter_.history(0), 0);
  Enumeration enumeration(network, kParticleBudget);
  Eigen::ArrayXd shares = Eigen::ArrayXd::Constant(count, 1.0 / count);
  std::vector<int> parents(count);
  for (; frames_read_ < options_.prefix.rows; ++frames_read_) {
    particles_->draw(derive(seed, 0), 0);
    // An outlier would leave all paths with one past, so it does not count.
    const Eigen::ArrayXd updated =
        shares_of(shares.log() + particles_->log_probabilities(enumeration));
    if (effective_size(updated) >= kLeastSurvivors) shares = updated;
    if (effective_size(shares) < count / 2.0) {
      choose_parents(shares, uniform(derive(seed, 1, frames_read_)), parents);
      history.resample(parents);
      shares = 1.0 / count;
    }
    job.poll();
  }
  choose_parents(shares, uniform(derive(seed, 2)), origins_);
  // Parents come sorted, and any part of the samples should be a fair sample too.
  for (std::size_t i = 1; i < origins_.size(); ++i) {
    std::swap(origins_[i], origins_[derive(seed, 3, i) % (i + 1)]);
  }
}

void Prefix::start(Paths& paths, int first_path) {
  for (std::size_t layer = 0; layer < model_.n_layers(); ++layer) {
    LaneHistory& history = paths.history(layer);
    history.branch_from(particles_ ? particles_->history(layer) : filter_.history(layer),
                        std::span(origins_).subspan(first_path, history.lanes()));
  }
}

}  // namespace trbm::core
