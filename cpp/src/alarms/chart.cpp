#include "alarms/chart.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

#include "alarms/quantiles.hpp"

namespace trbm::core {
namespace {

/// Innovations are clipped to this many standard deviations of the signal (Huber's rule), so that a
/// spike raises no lasting alarm.
constexpr double kLargestPull = 4;
/// Long averages are clipped to this many control limits, so that an alarm ends soon after its
/// fault, however large that was.
constexpr double kFarthestAverage = 2;
/// One effectively independent value per this many correlation times.
constexpr double kTimesPerValue = 12;
/// A baseline raises no alarm before it has kFewestValues, and its moments average over at least
/// kShortestMemory values.
constexpr double kFewestValues = 20;
constexpr double kShortestMemory = 1000;
/// An average at r times the limit, for r > 1, updates the moments with the weight r^-kRedescent.
constexpr double kRedescent = 8;

}  // namespace

Baseline::Baseline(int window, double least_spread) {
  const auto add = [&](double span) {
    averages_.push_back({2 / (span + 1), least_spread / std::sqrt(span)});
  };
  for (int span = 1; span <= window / 2; span *= 4) add(span);
  add(window);
}

bool Baseline::is_young() const { return count_ < kFewestValues; }

/// The standard deviation of an average, inflated for its small effective sample size if it moves
/// slowly. Its correlation time is estimated as its variance over its mean squared change.
double Baseline::spread(const Average& average) const {
  const double rounding = 1e-9 * std::abs(average.mean) + 1e-30;
  const double time = average.variance / (average.mean_square_change + rounding * rounding);
  const double variance = average.variance * (1 + kTimesPerValue * time / count_);
  return std::max(std::sqrt(variance), average.least_spread) + rounding;
}

double Baseline::largest_pull() const {
  return is_young() ? HUGE_VAL : kLargestPull * spread(averages_.front());
}

void Baseline::update_averages(double value, double reach) {
  update_averages(value, largest_pull(), reach);
}

void Baseline::update_averages(double value, double pull, double reach) {
  for (Average& average : averages_) {
    // A short average recovers quickly, so it is clipped farther out, where it still ranks large
    // faults.
    const double most = is_young() ? HUGE_VAL : reach * (1 + 2 * average.gain) * spread(average);
    if (count_ == 0) average.value = value;
    const double step = average.gain * std::clamp(value - average.value, -pull, pull);
    const double moved = average.gain < 1 ? average.value + step : value;
    average.change = std::clamp(moved, average.mean - most, average.mean + most) - average.value;
    average.value += average.change;
  }
}

/// Each average's deviation is capped at twice that of the next shorter one, so that an alarm ends
/// when the recent values are normal again.
double Baseline::largest_deviation() const {
  double largest = 0;
  for (std::size_t i = 1; i < averages_.size() && !is_young(); ++i) {
    double deviation = averages_[i].value - averages_[i].mean;
    if (i > 1) {
      const double recent = 2 * (averages_[i - 1].value - averages_[i - 1].mean);
      deviation = std::clamp(deviation, std::min(recent, 0.0), std::max(recent, 0.0));
    }
    largest = std::max(largest, std::abs(deviation) / spread(averages_[i]));
  }
  return largest;
}

double Baseline::sum_of_squared_deviations() const {
  double sum = 0;
  for (std::size_t i = 1; i < averages_.size() && !is_young(); ++i) {
    sum += std::pow((averages_[i].value - averages_[i].mean) / spread(averages_[i]), 2);
  }
  return sum;
}

/// Welford's recurrence, which becomes an exponential average once the memory is full.
void Baseline::update_moments(double weight) {
  count_ = std::min(count_ + weight, memory_);
  const double gain = weight / count_;
  for (Average& average : averages_) {
    const double deviation = average.value - average.mean;
    average.mean += gain * deviation;
    average.variance = (1 - gain) * (average.variance + gain * deviation * deviation);
    average.mean_square_change += gain * (std::pow(average.change, 2) - average.mean_square_change);
  }
}

void Baseline::rewind() {
  for (Average& average : averages_) average.value = average.mean;
}

void Baseline::fit(const std::vector<double>& values) {
  memory_ = std::max(static_cast<double>(values.size()), kShortestMemory);
  // The first pass estimates the standard deviation at which the second clips its innovations.
  for (int pass = 0; pass < 2; ++pass) {
    const double pull = largest_pull();
    forget();
    for (const double value : values) {
      update_averages(value, pull, HUGE_VAL);
      update_moments(1);
    }
  }
  rewind();
}

void Chart::calibrate(const Eigen::ArrayXd& normal, double rate) {
  std::vector<double> values, deviations;
  std::ranges::copy_if(normal, std::back_inserter(values), [](double x) { return !std::isnan(x); });
  current_.fit(values);
  for (const double value : values) {
    current_.update_averages(value, HUGE_VAL);
    deviations.push_back(current_.largest_deviation());
  }
  current_.rewind();
  limit_ = std::max(upper_normal_quantile(rate / 2), upper_quantile(deviations, rate));
}

double Chart::step(double value) {
  if (std::isnan(value)) return 0;
  const auto evidence_of = [&](Baseline& baseline) {
    baseline.update_averages(value, kFarthestAverage * limit_);
    return baseline.largest_deviation() / limit_;
  };
  double evidence = evidence_of(current_);
  if (restarts_ > 0) {
    if (const double former = evidence_of(former_); evidence > 1 && former <= 1) {
      std::swap(current_, former_);
      evidence = former;
    }
  }
  current_.update_moments(evidence > 1 ? std::pow(evidence, -kRedescent) : 1);
  alarmed_ = evidence > 1 ? alarmed_ + 1 : std::max(alarmed_ - 1, 0.0);
  if (alarmed_ >= patience_) {
    former_ = current_;
    current_.forget();
    alarmed_ = 0;
    ++restarts_;
  }
  return evidence;
}

}  // namespace trbm::core
