#include <algorithm>
#include <cmath>
#include <limits>

#include "inference/scan.hpp"
#include "likelihood/particles.hpp"
#include "likelihood/pseudo_likelihood.hpp"
#include "likelihood/scoring.hpp"
#include "model/access.hpp"
#include "support/per_worker.hpp"

namespace trbm {

using namespace core;

namespace {

constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();
/// The truth need not lie midway between the two directions. This share of their gap allows for
/// that.
constexpr double kLopsidedness = 0.15;

/// Each frame's score, before the two directions are reconciled.
struct Tally {
  explicit Tally(std::size_t frames) : low(frames, kNaN), high(frames, kNaN) {}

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
void thin(Census& census, std::size_t wanted, Key key) {
  std::size_t left = census.n_scored;
  census.n_scored = wanted;
  for (std::size_t frame = 0; frame < census.is_scored.size(); ++frame) {
    if (!census.is_scored[frame]) continue;
    census.is_scored[frame] = derive(key, frame) % left-- < wanted;
    wanted -= census.is_scored[frame] ? 1 : 0;
  }
}

Tally score_filtered(const Network& network, const Data& data, const Census& census,
                     const ScoreQueue::Settings& settings, Job& job) {
  // Even parts: a small last one would anneal many chains for each of its frames.
  const std::size_t parts = (census.n_scored - 1) / ScoreQueue::capacity_for(network) + 1;
  ScoreQueue queue(network, static_cast<int>((census.n_scored - 1) / parts + 1), settings, job);
  Tally tally(census.is_scored.size());
  std::vector<std::size_t> queued;
  const auto flush = [&] {
    const std::span<const Score> scores = queue.flush(queue.size());
    for (std::size_t i = 0; i < queued.size(); ++i) tally.set(queued[i], scores[i]);
    queued.clear();
  };

  const std::vector<std::size_t> firsts = first_rows(data);
  const auto frames = static_cast<double>(census.n_scored);
  job.begin(Enumeration::cost(network) > settings.enumeration_limit ? "annealing" : "scoring",
            frames);
  scan(network, data, job, [&](const Filter& filter) {
    for (int i = 0; i < filter.size(); ++i) {
      const std::size_t frame = firsts[filter.frame(i).sequence] + filter.frame(i).time;
      if (!census.is_scored[frame]) continue;
      queue.push(filter.rbm(), i, filter.observed().row(i));
      queued.push_back(frame);
      if (queue.full()) flush();
    }
  });
  flush();
  tally.exact = queue.disagreement().weight == 0;
  tally.variance = queue.disagreement().variance / 4 / (frames * frames);
  tally.shortfall = queue.shortfall();
  return tally;
}

Tally score_sampled(const Network& network, const Data& data, const Census& census,
                    const ParticleEffort& effort, Job& job) {
  ParticleFilter particles(network, effort, job);
  Tally tally(census.is_scored.size());
  const auto frames = static_cast<double>(census.is_scored.size());
  job.begin("particles", frames);
  std::size_t frame = 0;
  double nonempty = 0;
  for (std::size_t sequence = 0; sequence < data.sequences.size(); ++sequence) {
    particles.start(data, sequence);
    for (std::size_t t = 0; t < data.sequences[sequence].rows; ++t, ++frame) {
      const std::optional<Score> score = particles.step();
      nonempty += score ? 1 : 0;
      if (census.is_scored[frame]) tally.set(frame, *score);
    }
  }
  // The log of an unbiased estimate is too low by half its variance. Particles that share an RBM
  // share its annealing error, which their weights do not show.
  const double bias = particles.variance() / 2 / nonempty;
  const double annealing =
      particles.queue().disagreement().variance / 4 / effort.particles / effort.particles;
  tally.variance =
      (particles.variance() + annealing) / (nonempty * static_cast<double>(census.n_scored)) +
      bias * bias;
  tally.shortfall = particles.queue().shortfall();
  tally.collapse = particles.collapse();
  return tally;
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

Estimate conclude(Tally tally, std::size_t count, std::size_t population) {
  const double low = mean_of_scored(tally.low, count), high = mean_of_scored(tally.high, count);
  Estimate estimate{.lower = std::min(low, high), .exact = tally.exact && count == population};
  double bias = kLopsidedness * (high - low);
  if (tally.shortfall) {
    estimate.per_frame = std::move(low <= high ? tally.low : tally.high);
    estimate.warnings.push_back(*tally.shortfall + ": the value is the pessimistic figure");
    bias = (high - low) / 2;
    tally.variance *= 2;  // One direction, not the mean of two.
  } else {
    estimate.per_frame = std::move(tally.low);
    for (std::size_t i = 0; i < tally.high.size(); ++i) {
      estimate.per_frame[i] = (estimate.per_frame[i] + tally.high[i]) / 2;
    }
  }
  if (tally.collapse) estimate.warnings.push_back(*tally.collapse);
  estimate.value = mean_of_scored(estimate.per_frame, count);
  estimate.standard_error =
      std::sqrt(tally.variance + bias * bias + subset_variance(estimate, count, population));
  return estimate;
}

}  // namespace

Estimate Model::log_likelihood(const Data& data, const LikelihoodOptions& options,
                               const RunOptions& run) const {
  const Network& network = Access::only_layer(*this, "log_likelihood");
  require(options.max_frames != 0U, "max_frames must be positive, not 0");
  Job job(run);
  Census census(network, data, job);
  census.refuse_grey();
  if (census.n_scored == 0) return {kNaN, kNaN, kNaN, true, std::vector(data.n_frames(), kNaN), {}};
  const std::size_t population = census.n_scored;
  if (options.max_frames && *options.max_frames < population) {
    thin(census, *options.max_frames, derive(run.seed.value_or(kScoringSeed), 1));
  }
  const auto tally = [&] {
    if (options.history == History::sampled && needs_particles(network, census.any_missing)) {
      return score_sampled(network, data, census,
                           ParticleEffort(network, data.n_frames(), options, run), job);
    }
    const ScoreQueue::Settings settings(options, run, static_cast<double>(census.n_scored));
    return score_filtered(network, data, census, settings, job);
  };
  return conclude(tally(), census.n_scored, population);
}

double Model::pseudo_log_likelihood(const Data& data, const RunOptions& run) const {
  constexpr int kBlock = 64;
  const Network& network = Access::only_layer(*this, "pseudo_log_likelihood");
  Job job(run);
  const Census census(network, data, job);
  census.refuse_grey();
  require(census.n_scored > 0, "every entry is missing, so there is nothing to score");
  PerWorker<PseudoLikelihood> scorers(job, network);
  std::vector<double> scores;
  double total = 0;
  job.begin("scoring", static_cast<double>(data.n_frames()));
  scan(network, data, job, [&](const Filter& filter) {
    scores.resize(filter.size());
    job.for_blocks(filter.size(), kBlock, [&](int first, int count, int worker) {
      scorers[worker].score(filter.rbm().slice(first, count), filter.visible().slice(first, count),
                            filter.observed().slice(first, count), &scores[first]);
      job.advance(count);
    });
    for (const double score : scores) total += score;
  });
  return total / static_cast<double>(census.n_scored);
}

}  // namespace trbm
