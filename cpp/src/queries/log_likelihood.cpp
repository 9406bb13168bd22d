#include <algorithm>
#include <cmath>
#include <limits>

#include "data/pieces.hpp"
#include "model/access.hpp"
#include "queries/scored_frames.hpp"
#include "sequence/filter.hpp"
#include "sequence/hidden_paths.hpp"

namespace trbm {

using namespace core;

namespace {

using Terms = ScoreQueue::Terms;

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
/// The true value need not lie midway between forward and reverse annealing. This share of their
/// gap is added to the standard error.
constexpr double kLopsidedness = 0.15;
constexpr std::size_t kFamilyFrames = 32;

/// Each frame's two scores, from reverse and from forward annealing.
struct FrameScores {
  explicit FrameScores(std::size_t frames) : low(frames, kNaN), high(frames, kNaN) {}

  void set(std::size_t frame, Score score) {
    low[frame] = score.low;
    high[frame] = score.high;
  }

  std::vector<double> low, high;
  bool exact = false;
  double variance = 0;  ///< Of the mean, for the frames that were scored.
  std::optional<std::string> shortfall, collapse;
};

/// Leaves a random `wanted` of the frames marked, by selection sampling.
void subsample(ScoredFrames& scored, std::size_t wanted, Key key) {
  std::size_t left = scored.n_scored;
  scored.n_scored = wanted;
  for (std::size_t frame = 0; frame < scored.is_scored.size(); ++frame) {
    if (!scored.is_scored[frame]) continue;
    scored.is_scored[frame] = derive(key, frame) % left-- < wanted;
    wanted -= scored.is_scored[frame] ? 1 : 0;
  }
}

FrameScores score_filtered(const Network& network, const Data& data, const ScoredFrames& scored,
                           const ScoreQueue::Settings& settings, Job& job) {
  // Equal parts, because a small last part would run many chains for each of its frames.
  const std::size_t parts = (scored.n_scored - 1) / ScoreQueue::capacity_for(network) + 1;
  ScoreQueue queue(network, static_cast<int>((scored.n_scored - 1) / parts + 1), settings, job);
  FrameScores frame_scores(scored.is_scored.size());
  std::vector<std::pair<std::size_t, double>> queued;
  const auto flush = [&] {
    const std::span<const Score> scores = queue.flush(queue.size());
    for (std::size_t i = 0; i < queued.size(); ++i) {
      const auto [frame, change] = queued[i];
      frame_scores.set(frame, {scores[i].low + change, scores[i].high + change});
    }
    queued.clear();
  };

  const std::vector<std::size_t> firsts = first_rows(data);
  const auto frames = static_cast<double>(scored.n_scored);
  std::vector<double> changes;
  const bool reads_frames = settings.terms != Terms::free;
  const bool anneals = settings.terms != Terms::clamped && !settings.effort.enumerates(network);
  job.begin(anneals ? "annealing" : "scoring", frames);
  scan(network, data, job, [&](const Filter& filter) {
    const auto frame_of = [&](int i) {
      return firsts[filter.frame(i).sequence] + filter.frame(i).time;
    };
    changes.assign(filter.size(), 0);
    job.for_blocks(reads_frames ? filter.size() : 0, Solver::kMostRows,
                   [&](int first, int count, int worker) {
                     for (int i = first; i < first + count; ++i) {
                       if (scored.is_scored[frame_of(i)]) changes[i] = filter.log_change(i, worker);
                     }
                   });
    for (int i = 0; i < filter.size(); ++i) {
      if (!scored.is_scored[frame_of(i)]) continue;
      queued.emplace_back(frame_of(i), changes[i]);
      queue.push(filter.rbm(), i, filter.observed().row(i));
      if (queue.full()) flush();
    }
  });
  flush();
  frame_scores.exact =
      queue.disagreement().weight == 0 && (!reads_frames || IntervalMass::is_exact(network));
  frame_scores.variance = queue.disagreement().variance / 4 / (frames * frames);
  frame_scores.shortfall = queue.shortfall();
  return frame_scores;
}

/// The marginal likelihood, by a particle filter. For its variance, the particles are grouped by
/// their ancestor at the start of every kFamilyFrames frames. The groups gain weight independently,
/// so the squares of their gains add up to the variance (Chan & Lai 2013).
FrameScores score_sampled(HiddenPaths& paths, const Data& data, const ScoredFrames& scored) {
  ParticleFilter& particles = paths.particles();
  const int count = particles.cursor().lanes();
  FrameScores frame_scores(scored.is_scored.size());
  std::size_t frame = 0;
  double nonempty = 0, variance = 0;
  for (std::size_t sequence = 0; sequence < data.sequences.size(); ++sequence) {
    particles.start();
    for (std::size_t left = data.sequences[sequence].rows; left > 0;) {
      particles.remember_generation();
      Eigen::ArrayXd gains = Eigen::ArrayXd::Zero(count);
      for (std::size_t t = 0; t < kFamilyFrames && left > 0; ++t, --left, ++frame) {
        gains -= particles.descendants(0);
        const std::optional<Score> score = paths.weigh(data, sequence);
        gains += particles.descendants(0);
        paths.advance();
        nonempty += score ? 1 : 0;
        if (scored.is_scored[frame]) frame_scores.set(frame, score.value_or(Score{0, 0}));
      }
      variance += gains.square().sum();
      particles.forget_generation();
    }
  }
  // The log of an unbiased estimate is too low by half its variance. Particles that share an RBM
  // share its annealing error, which their weights do not show.
  const double bias = variance / 2 / nonempty;
  const double annealing = paths.queue().disagreement().variance / 4 / count / count;
  frame_scores.variance =
      (variance + annealing) / (nonempty * static_cast<double>(scored.n_scored)) + bias * bias;
  frame_scores.shortfall = paths.queue().shortfall();
  frame_scores.collapse = paths.collapse();
  return frame_scores;
}

double mean_of_scored(const std::vector<double>& scores, std::size_t count) {
  double sum = 0;
  for (const double score : scores) sum += std::isnan(score) ? 0 : score;
  return sum / static_cast<double>(count);
}

/// The variance of the mean of `count` frames that were drawn from `population`.
double subset_variance(const Estimate& estimate, std::size_t count, std::size_t population) {
  if (count == population) return 0;
  if (count == 1) return std::numeric_limits<double>::infinity();
  double squares = 0;
  for (const double score : estimate.per_frame) {
    if (!std::isnan(score)) squares += (score - estimate.value) * (score - estimate.value);
  }
  const auto n = static_cast<double>(count);
  return squares / (n - 1) / n * (1 - n / static_cast<double>(population));
}

/// Summarises `sign` times the scores. If the two directions of annealing did not meet, it takes
/// the one that gives the lower likelihood.
Estimate summarise_scores(FrameScores frame_scores, double sign, std::size_t count,
                          std::size_t population) {
  const double low = mean_of_scored(frame_scores.low, count),
               high = mean_of_scored(frame_scores.high, count);
  Estimate estimate{.lower = std::min(sign * low, sign * high),
                    .exact = frame_scores.exact && count == population};
  double bias = kLopsidedness * (high - low);
  if (frame_scores.shortfall) {
    estimate.per_frame = std::move(low <= high ? frame_scores.low : frame_scores.high);
    estimate.warnings.push_back(*frame_scores.shortfall + ": the value is the pessimistic figure");
    bias = (high - low) / 2;
    frame_scores.variance *= 2;  // One direction, not the mean of two.
  } else {
    estimate.per_frame = std::move(frame_scores.low);
    for (std::size_t i = 0; i < frame_scores.high.size(); ++i) {
      estimate.per_frame[i] = (estimate.per_frame[i] + frame_scores.high[i]) / 2;
    }
  }
  for (double& score : estimate.per_frame) score *= sign;
  if (frame_scores.collapse) estimate.warnings.push_back(*frame_scores.collapse);
  estimate.value = mean_of_scored(estimate.per_frame, count);
  estimate.standard_error =
      std::sqrt(frame_scores.variance + bias * bias + subset_variance(estimate, count, population));
  return estimate;
}

/// The log-likelihood is -(free energy) - log Z. With one term alone, this is the free energy or
/// log Z. The free energy includes all that depends on the frame itself: the change of variables
/// from the user's values to the RBM's, the mass of censored entries, and novel values.
Estimate estimate_terms(const Network& network, Terms terms, const Data& data,
                        const LikelihoodOptions& options, const RunOptions& run) {
  require(options.max_frames != 0U, "max_frames must be positive, not 0");
  require(terms == Terms::both || options.history == History::filtered,
          "the free energy and the partition function need history \"filtered\": under sampled "
          "history, each hidden path has its own");
  Job job(run);
  ScoredFrames scored(network, data, job);
  if (terms == Terms::both) scored.refuse_grey();
  if (scored.n_scored == 0) return {kNaN, kNaN, kNaN, true, std::vector(data.n_frames(), kNaN), {}};
  const std::size_t population = scored.n_scored;
  if (options.max_frames && *options.max_frames < population) {
    subsample(scored, *options.max_frames, derive(run.seed.value_or(kScoringSeed), 1));
  }
  const auto score_all = [&] {
    if (options.history == History::sampled && needs_particles(network, scored.any_missing)) {
      HiddenPaths paths(network, data.n_frames(), options, run, job);
      return score_sampled(paths, data, scored);
    }
    ScoreQueue::Settings settings(options, run, static_cast<double>(scored.n_scored));
    settings.terms = terms;
    return score_filtered(network, data, scored, settings, job);
  };
  FrameScores found = score_all();
  if (terms == Terms::free) scored.novel_terms.clear();
  for (const auto& [frame, term] : scored.novel_terms) {
    found.set(frame, {found.low[frame] + term, found.high[frame] + term});
  }
  return summarise_scores(std::move(found), terms == Terms::both ? 1 : -1, scored.n_scored,
                          population);
}

}  // namespace

Estimate Model::log_likelihood(const Data& data, const LikelihoodOptions& options,
                               const RunOptions& run) const {
  return estimate_terms(Access::only_layer(*this, "log_likelihood"), Terms::both, data, options,
                        run);
}

Estimate Model::free_energy(const Data& data, const LikelihoodOptions& options,
                            const RunOptions& run) const {
  return estimate_terms(Access::only_layer(*this, "free_energy"), Terms::clamped, data, options,
                        run);
}

Estimate Model::log_partition(const Data& data, const LikelihoodOptions& options,
                              const RunOptions& run) const {
  return estimate_terms(Access::only_layer(*this, "log_partition"), Terms::free, data, options,
                        run);
}

}  // namespace trbm
