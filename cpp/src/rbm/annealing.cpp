#include "rbm/annealing.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <tuple>

namespace trbm::core {
namespace {

constexpr int kFirstSteps = 64;
constexpr double kAim = 0.7;  // A new number of steps aims at this fraction of the tolerance.
constexpr double kLeastGrowth = 1.4, kMostGrowth = 8;
/// The pilot runs of share_steps() take 1 / kPilotDivisor of the steps of a full run, and are
/// skipped if that is fewer than kFewestPilotSteps.
constexpr int kPilotDivisor = 32, kFewestPilotSteps = 32;

AnnealingSchedule::PerStage spreads_of(std::span<const LogZRequest> pairs) {
  AnnealingSchedule::PerStage spreads{};
  for (const LogZRequest& pair : pairs) {
    for (int stage = 0; stage < AnnealingSchedule::kStages; ++stage) {
      spreads[stage] += pair.weight * std::abs(pair.result.stage_gaps[stage]);
    }
  }
  return spreads;
}

}  // namespace

Disagreement Disagreement::of(std::span<const LogZRequest> pairs) {
  Disagreement total;
  for (const LogZRequest& pair : pairs) {
    total.weight += pair.weight;
    total.gap += pair.weight * pair.result.gap();
  }
  double deviations = 0;
  for (const LogZRequest& pair : pairs) {
    const double deviation = pair.weight * (pair.result.gap() - total.gap / total.weight);
    total.variance += deviation * deviation;
    deviations += std::abs(deviation);
  }
  // Half the variance of a gap. It is estimated from the mean absolute deviation, as for a normal
  // distribution, because that is less sensitive to outlying pairs.
  total.scatter = std::numbers::pi / 4 * deviations * deviations / total.weight;
  return total;
}

double Disagreement::worst() const { return std::max(std::abs(gap), scatter); }

Annealing::Annealing(Solvers& solvers, int max_steps, Key key, Job& job)
    : solvers_(&solvers),
      max_steps_(max_steps),
      schedule_(std::min(kFirstSteps, max_steps)),
      key_(key),
      job_(&job) {}

Disagreement Annealing::run(const ConditionalRbm& rbm, ConstRows observed,
                            std::vector<LogZRequest>& pairs, double allowed, double progress) {
  shuffle(pairs, derive(key_, rounds_++));
  const double allowed_per_weight = allowed / Disagreement::of(pairs).weight;
  const double progress_per_pair = progress / static_cast<double>(pairs.size());

  std::vector<Batch> batches;
  for (std::size_t first = 0, end = 0; first < pairs.size(); first = end) {
    end = std::max<std::size_t>(kFewestPairs, 2 * first);
    if (3 * end / 2 > pairs.size()) end = pairs.size();
    batches.push_back({std::span(pairs).subspan(first, end - first)});
  }
  Disagreement found;
  int next_pilot = kFewestPilotSteps;
  for (Batch* batch = batches.data(); batch != nullptr;) {
    if (const int steps = schedule_.steps / kPilotDivisor; steps >= next_pilot) {
      share_steps(rbm, observed, pairs, steps);
      next_pilot = 4 * steps;
    }
    if (batch->steps > 0)
      job_->advance(-progress_per_pair * static_cast<double>(batch->pairs.size()));
    std::ranges::sort(batch->pairs, {}, [](const LogZRequest& pair) {
      return std::tuple(-pair.share, pair.row, pair.clamped, pair.key);
    });
    anneal(rbm, observed, batch->pairs, schedule_.steps, progress_per_pair);
    *batch = {batch->pairs, schedule_.steps, Disagreement::of(batch->pairs)};
    schedule_.balance(spreads_of(batch->pairs));
    found = Disagreement::of(pairs);
    batch = plan(batches, allowed_per_weight, !(found.worst() > allowed));
  }
  return found;
}

/// Returns the batch to run next, if any, and sets its steps.
Annealing::Batch* Annealing::plan(std::vector<Batch>& batches, double allowed_per_weight,
                                  bool agreed) {
  Batch& shortest = *std::ranges::min_element(batches, {}, &Batch::steps);
  if (shortest.steps == max_steps_ || (shortest.steps > 0 && agreed)) return nullptr;

  // The gap falls about as 1 / steps.
  Disagreement at_one_step;
  for (const auto& [pairs, steps, found] : batches) {
    at_one_step.weight += found.weight;
    at_one_step.gap += steps * found.gap;
    at_one_step.variance += found.variance * steps * steps;
    at_one_step.scatter += steps * found.scatter;
  }
  // A few hundred pairs estimate the scatter well, but the mean gap only to about 50%.
  at_one_step.gap = std::max(std::abs(at_one_step.gap) - std::sqrt(at_one_step.variance), 0.0);
  const double needed = at_one_step.worst() / (kAim * allowed_per_weight * at_one_step.weight);
  double steps = std::max({double{kFirstSteps}, kLeastGrowth * shortest.steps, needed});
  steps = std::min<double>(steps, max_steps_);
  // The 1 / steps law is unreliable far from the lengths tried so far. So a large increase goes
  // through another pilot, which should cost little compared with the run that follows it.
  const double longest = std::ranges::max(batches, {}, &Batch::steps).steps;
  if (steps > kMostGrowth * longest) {
    steps = std::clamp(steps / (kMostGrowth - 2), 2 * longest, kMostGrowth * longest);
  }
  schedule_.steps = static_cast<int>(std::ceil(steps));
  const auto far_too_short = std::ranges::find_if(
      batches, [&](const Batch& batch) { return batch.steps <= schedule_.steps / 2; });
  return far_too_short != batches.end() ? &*far_too_short : &shortest;
}

/// Gives hard pairs more steps, judged by a short pilot run of every pair, which is then discarded.
/// The sum of the gaps is least if steps go as the square root of a pair's gap.
void Annealing::share_steps(const ConditionalRbm& rbm, ConstRows observed,
                            std::vector<LogZRequest>& pairs, int steps) {
  std::vector<LogZRequest> trials = pairs;
  for (LogZRequest& trial : trials) trial.share = 1;
  anneal(rbm, observed, trials, steps, 0);
  const Eigen::ArrayXd gaps = Eigen::ArrayXd::NullaryExpr(
      std::ssize(trials), [&](Eigen::Index i) { return trials[i].result.gap(); });
  // Sampling noise alone gives a gap a variance of twice its mean. `reliability` is the fraction of
  // the variance beyond that, and shrinks each pair's gap toward the mean.
  const double reliability = 1 - 2 * std::abs(gaps.mean()) / (gaps - gaps.mean()).square().mean();
  if (!(reliability > 0)) return;
  const Eigen::ArrayXd expected = reliability * gaps.abs() + (1 - reliability) * gaps.abs().mean();
  Eigen::ArrayXd shares = expected;
  std::ranges::nth_element(shares, shares.begin() + shares.size() / 2);
  const double usual = std::max(shares[shares.size() / 2], 1e-4 * expected.maxCoeff());
  // Powers of two, since only pairs with equal steps can share their sweeps.
  shares = (expected / usual).max(1).sqrt().unaryExpr([](double share) {
    return std::ldexp(1.0, std::ilogb(share));
  });
  shares /= shares.mean();
  for (Eigen::Index i = 0; i < shares.size(); ++i) pairs[i].share = shares[i];
}

void Annealing::anneal(const ConditionalRbm& rbm, ConstRows observed, std::span<LogZRequest> pairs,
                       int steps, double progress_per_pair) {
  const Key key = derive(key_, rounds_++);
  for (std::size_t i = 0; i < pairs.size(); ++i) pairs[i].key = derive(key, i);
  const auto anneal_block = [&](int first, int count, int worker) {
    for (std::span<LogZRequest> left = pairs.subspan(first, count); !left.empty();) {
      const double share = left.front().share;
      const std::span alike(left.begin(), std::ranges::find_if(left, [&](const LogZRequest& pair) {
                              return pair.share != share;
                            }));
      AnnealingSchedule schedule = schedule_;
      // At the maximum, every pair gets all the steps whatever its share, so that no budget is left
      // unused when annealing gives up.
      const double own = steps == max_steps_ ? steps : std::ceil(steps * share);
      schedule.steps = static_cast<int>(std::min<double>(own, max_steps_));
      (*solvers_)[worker].log_partitions(rbm, observed, alike, schedule, [&](double done) {
        job_->advance(done * progress_per_pair);
      });
      left = left.subspan(alike.size());
    }
  };
  job_->for_blocks(static_cast<int>(pairs.size()), kPairsPerBlock, anneal_block);
}

}  // namespace trbm::core
