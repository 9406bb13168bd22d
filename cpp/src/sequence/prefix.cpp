#include "sequence/prefix.hpp"

#include <algorithm>

#include "model/access.hpp"

namespace trbm::core {
namespace {

constexpr std::size_t kLongestEnd = 48;
constexpr std::size_t kFewestParticles = 256, kMostPrefixParticles = 65'536;
constexpr double kLeastSurvivors = 8;

bool has_open_states(const Network& network, const SampleOptions& options) {
  return options.prefix.rows > 0 && history_of(network, options) == History::sampled;
}

/// The first frame of the prefix that is sampled and not filtered. That is its first incomplete
/// frame among the last kLongestEnd. Without particle `weights`, later frames could not correct a
/// draw, so only a run of incomplete frames at the very end is sampled.
std::size_t start_of_end(const Network& network, const SampleOptions& options, bool weights) {
  std::size_t start = options.prefix.rows;
  const std::size_t earliest = start - std::min(start, kLongestEnd);
  if (has_open_states(network, options)) return earliest;
  Buffer frame(1, network.n_visible());
  for (std::size_t t = start; t-- > earliest;) {
    if (network.columns().read(options.prefix, t, kPrefix, frame.all().data) > 0) {
      start = t;
    } else if (!weights) {
      break;
    }
  }
  return start;
}

}  // namespace

Prefix::Prefix(const Model& model, const SampleOptions& options, Key seed, Job& job,
               bool is_smoothed)
    : model_(model),
      options_(options),
      filter_(model),
      frames_read_(options.prefix.rows),
      origins_(options.n_samples) {
  const Network& network = *Access::layers(model).front();
  // Particles over missing entries that can take many values would collapse.
  const bool weights = network.grey().empty() && Effort::for_prefixes().enumerates(network) &&
                       (has_open_states(network, options) || network.columns().all(Unit::binary));
  if (model.n_layers() == 1) frames_read_ = start_of_end(network, options, weights || is_smoothed);

  job.parallel_for(1, [&](std::size_t, int) {
    for (std::size_t t = 0; t < frames_read_; ++t) {
      filter_.cursor().read({options.prefix, options.inputs, kPrefix, kInputs});
      filter_.step();
      job.poll();
    }
    if (weights && !is_smoothed && frames_read_ < options.prefix.rows)
      run_particles(network, seed, job);
  });
}

void Prefix::run_particles(const Network& network, Key seed, Job& job) {
  const std::size_t most = kMostPrefixParticles / (1 + network.layout().max_lag / 32);
  const auto count = static_cast<int>(std::min(2 * options_.n_samples + kFewestParticles, most));
  proposal_.emplace(network, count);
  particles_.emplace(network, count, history_of(network, options_), *proposal_);
  particles_->start(&filter_.cursor());
  for (; frames_read_ < options_.prefix.rows; ++frames_read_) {
    const Key key = derive(seed, 0, frames_read_);
    particles_->cursor().read({options_.prefix, options_.inputs, kPrefix, kInputs});
    // An outlier would collapse the particles onto one ancestor, so such a frame is not weighed.
    particles_->weigh(key, {}, kLeastSurvivors);
    particles_->advance(key);
    job.poll();
  }
  particles_->choose(derive(seed, 1), origins_);
  // Systematic resampling returns sorted parents, but any subset of the paths should be unbiased.
  shuffle(origins_, derive(seed, 2));
}

void Prefix::start(Paths& paths, int first_path) {
  for (std::size_t layer = 0; layer < model_.n_layers(); ++layer) {
    Cursor& cursor = paths.cursor(layer);
    cursor.branch_from(particles_ ? particles_->cursor() : filter_.cursor(layer),
                       std::span(origins_).subspan(first_path, cursor.lanes()));
  }
}

}  // namespace trbm::core
