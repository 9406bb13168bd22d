#include "sequence/hidden_paths.hpp"

#include <algorithm>
#include <cmath>

#include "support/require.hpp"

namespace trbm::core {
namespace {

// The default number of particles is what a budget allows. Both figures are nominal nanoseconds.
constexpr double kDefaultWork = 1e9, kWorkPerParticle = 600;
constexpr int kFewestPaths = 256, kDefaultMostPaths = 20'000, kMostPaths = 1'000'000;
constexpr int kTypicalSteps = 1000;  // Of annealing, for the cost that is known beforehand.
constexpr double kDefaultBudget = 60;

}  // namespace

bool needs_particles(const Network& network, bool any_missing) {
  const Layout& layout = network.layout();
  return network.kind() == Kind::trbm && (layout.has_link_from(Side::hidden) ||
                                          (any_missing && layout.has_link_from(Side::visible)));
}

HiddenPaths::Plan::Plan(const Network& network, std::size_t frames,
                        const LikelihoodOptions& options, const RunOptions& run)
    : settings(options, run, static_cast<double>(frames) * kFewestPaths) {
  const double budget = options.budget.value_or(kDefaultBudget);
  const double per_particle = static_cast<double>(frames) *
                              (kWorkPerParticle + settings.effort.cost(network, kTypicalSteps));
  particles = options.particles.value_or(static_cast<int>(
      std::clamp<double>(kDefaultWork / per_particle, kFewestPaths, kDefaultMostPaths)));
  require(particles >= 2 && particles <= kMostPaths, "particles must be from 2 to ", kMostPaths,
          ", not ", particles);
  require(budget > 0, "budget must be positive, not ", budget);
  if (settings.effort.enumerates(network)) return;

  const double seconds = 1e-9 * per_particle * std::max(particles, Annealing::kFewestPairs);
  require(seconds <= budget, "this model is too large to enumerate, and annealing for each of ",
          particles, " particles on ", frames, " frames would take about ", std::ceil(seconds),
          " core-seconds, past the budget of ", budget,
          ": pass fewer frames or a larger budget, or use the filter");
  settings.max_steps =
      static_cast<int>(std::min<double>(settings.max_steps, kTypicalSteps * budget / seconds));
}

HiddenPaths::HiddenPaths(const Network& network, std::size_t frames,
                         const LikelihoodOptions& options, const RunOptions& run, Job& job)
    : job_(&job),
      plan_(network, frames, options, run),
      particles_(network, plan_.particles, History::sampled, *this),
      queue_(network, plan_.particles, plan_.settings, job),
      solvers_(network, Effort::for_draws(network), plan_.particles, job) {
  job.begin("particles", static_cast<double>(frames));
}

std::optional<Score> HiddenPaths::weigh(const Data& data, std::size_t sequence) {
  Cursor& cursor = particles_.cursor();
  const auto time = static_cast<std::size_t>(cursor.time());
  cursor.read(Recording::of(data, sequence));
  key_ = derive(plan_.settings.key, ~0ULL, sequence, time);
  if (cursor.missing() == cursor.frame().cols) {
    job_->advance(1);
    return {};
  }
  const double score = particles_.weigh(key_), size = effective_size(particles_.weights());
  if (size < std::max(10.0, plan_.particles / 100.0) &&
      (collapse_.frames++ == 0 || size < collapse_.size)) {
    collapse_ = {collapse_.frames, sequence, time, size};
  }
  return Score{score - gap_ / 2, score + gap_ / 2};
}

Eigen::ArrayXd HiddenPaths::weigh(const ConditionalRbm& rbm, ConstRows observed, Key /*key*/,
                                  const EntryMoments& /*moments*/) {
  for (int i = 0; i < rbm.rows(); ++i) queue_.push(rbm, i, observed.row(i));
  const std::span<const Score> scores = queue_.flush(1);
  Eigen::ArrayXd result(rbm.rows());
  gap_ = 0;
  for (int i = 0; i < rbm.rows(); ++i) {
    // Annealing noise has a variance of half the gap, which would inflate a mean of exponentials.
    result[i] = scores[i].middle() - (scores[i].high - scores[i].low) / 4;
    gap_ += (scores[i].high - scores[i].low) / rbm.rows();
  }
  return result;
}

void HiddenPaths::complete(const ConditionalRbm& rbm, ConstRows observed, const int* parents,
                           const Key* keys, Rows visible, Rows hidden) {
  job_->for_blocks(visible.rows, Solver::kMostRows, [&](int first, int count, int worker) {
    solvers_[worker].draw(rbm.select(parents + first, count), observed.slice(first, count),
                          keys + first, visible.slice(first, count), hidden.slice(first, count));
  });
}

std::optional<std::string> HiddenPaths::collapse() const {
  if (collapse_.frames == 0) return std::nullopt;
  return message("the effective sample size of the ", plan_.particles, " particles collapsed at ",
                 collapse_.frames, " frame(s), down to ", std::round(10 * collapse_.size) / 10,
                 " at frame ", collapse_.time, " of sequence ", collapse_.sequence,
                 ": the result is unreliable there; use more particles");
}

}  // namespace trbm::core
