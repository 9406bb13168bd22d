#include "rbm/annealing.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace trbm::core {
namespace {

constexpr int kFirstSteps = 64;
constexpr double kAim = 0.7;         // A new length aims at this share of the tolerance...
constexpr double kPassEarly = 0.85;  // ...and is kept for more pairs if it comes within this one.
constexpr double kLeastGrowth = 1.4, kMostGrowth = 8;

}  // namespace

Disagreement Disagreement::of(std::span<const Partition> pairs) {
  Disagreement total;
  for (const Partition& pair : pairs) {
    total.weight += pair.weight;
    total.gap += pair.weight * pair.result.gap();
  }
  double deviations = 0;
  for (const Partition& pair : pairs) {
    const double deviation = pair.weight * (pair.result.gap() - total.gap / total.weight);
    total.variance += deviation * deviation;
    deviations += std::abs(deviation);
  }
  // Half the variance of a gap, from the mean absolute deviation, which rare pairs sway less.
  total.scatter = std::numbers::pi / 4 * deviations * deviations / total.weight;
  return total;
}

double Disagreement::worst() const { return std::max(std::abs(gap), scatter); }

Annealing::Annealing(Solvers& solvers, int max_steps, Key key, Job& job)
    : solvers_(&solvers),
      max_steps_(max_steps),
      steps_(std::min(kFirstSteps, max_steps)),
      key_(key),
      job_(&job) {}

Disagreement Annealing::run(const ConditionalRbm& rbm, ConstRows observed,
                            std::vector<Partition>& pairs, double allowed, double progress) {
  shuffle(pairs, derive(key_, rounds_++));
  const double allowed_per_weight = allowed / Disagreement::of(pairs).weight;
  const double progress_per_pair = progress / static_cast<double>(pairs.size());

  // The first pairs are the pilot: their number doubles while they agree, and they count.
  for (std::size_t done = 0;;) {
    const std::size_t wanted = std::max<std::size_t>(kFewestPairs, 2 * done);
    const std::size_t end = 3 * wanted / 2 > pairs.size() ? pairs.size() : wanted;
    anneal(rbm, observed, std::span(pairs).subspan(done, end - done), progress_per_pair);
    const Disagreement found = Disagreement::of(std::span(pairs).first(end));
    const double limit = allowed_per_weight * found.weight;
    const double apart =
        end == pairs.size()
            ? found.worst()
            : std::max(std::abs(found.gap) - std::sqrt(found.variance), found.scatter) / kPassEarly;
    if (apart > limit && steps_ < max_steps_) {
      // The gap falls about as 1 / steps.
      const double growth = std::clamp(found.worst() / (kAim * limit), kLeastGrowth, kMostGrowth);
      steps_ = static_cast<int>(std::min<double>(max_steps_, std::ceil(steps_ * growth)));
      job_->advance(-progress_per_pair * static_cast<double>(end));
      done = 0;
    } else if (end == pairs.size()) {
      return found;
    } else {
      done = end;
    }
  }
}

void Annealing::anneal(const ConditionalRbm& rbm, ConstRows observed, std::span<Partition> pairs,
                       double progress_per_pair) {
  const Key key = derive(key_, rounds_++);
  for (std::size_t i = 0; i < pairs.size(); ++i) pairs[i].key = derive(key, i);
  const auto anneal_block = [&](int first, int count, int worker) {
    (*solvers_)[worker].log_partitions(
        rbm, observed, pairs.subspan(first, count), steps_,
        [&](double done) { job_->advance(done * progress_per_pair); });
  };
  job_->for_blocks(static_cast<int>(pairs.size()), kPairsPerBlock, anneal_block);
}

}  // namespace trbm::core
