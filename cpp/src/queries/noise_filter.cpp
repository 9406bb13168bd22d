#include "queries/noise_filter.hpp"

#include <algorithm>
#include <cmath>

namespace trbm::core {
namespace {

constexpr int kLeastLog2Ratio = -7, kMostLog2Ratio = 16;
/// Prior penalties in nats: for having any noise, and for each doubling of its variance.
constexpr double kForAnyNoise = 8, kPerDoubling = 0.25;
/// The most nats that one frame can cost a filter, so that a spike cannot decide between them.
constexpr double kMostFromOneFrame = 2;
constexpr double kFramesRemembered = 500;
/// Innovations are clipped to this many standard deviations, so that a real event is not removed as
/// noise.
constexpr double kMostDeviations = 3;
constexpr double kLargestGapVariance = 1e4;

}  // namespace

NoiseFilter::NoiseFilter(const Vector& slopes, double least_variance,
                         std::optional<double> noise_variance, double learned_share)
    : slopes_(slopes),
      least_variance_(least_variance),
      learned_share_(learned_share),
      noise_is_known_(noise_variance) {
  if (!noise_variance) candidates_.push_back({0, 0, least_variance});
  for (int power = kLeastLog2Ratio; power <= kMostLog2Ratio; ++power) {
    const double ratio = std::ldexp(1.0, power);
    candidates_.push_back({ratio, kForAnyNoise + kPerDoubling * (power - kLeastLog2Ratio),
                           noise_variance ? *noise_variance / ratio : least_variance});
  }
  for (int before_start = 0; before_start < kOrder; ++before_start) skip();
}

void NoiseFilter::Candidate::push(double variance) {
  constexpr int kKept = kOrder - 1;
  mean.tail<kKept>() = mean.head<kKept>().eval();
  mean[0] = 0;
  covariance.bottomRightCorner<kKept, kKept>() = covariance.topLeftCorner<kKept, kKept>().eval();
  covariance.row(0).setZero();
  covariance.col(0).setZero();
  covariance(0, 0) = variance;
}

double NoiseFilter::step(double error) {
  const Candidate& best = *std::ranges::max_element(
      candidates_, {}, [](const Candidate& one) { return one.score - one.handicap; });
  seen_ = std::min(seen_ + 1, kFramesRemembered);
  double own_surprise = 0;  // The expected u.
  for (Candidate& one : candidates_) {
    const Vector with_past = one.covariance * slopes_;
    const double variance = 1 + one.ratio + slopes_.dot(with_past);
    const double deviation = std::sqrt(variance * one.u_variance);
    const double surprise = (error + slopes_.dot(one.mean)) / deviation;
    const double kept = std::clamp(surprise, -kMostDeviations, kMostDeviations);

    if (&one == &best) own_surprise = kept * deviation / variance;
    one.last_score = -std::log(deviation) - surprise * surprise / 2;
    if (!noise_is_known_) {
      one.u_variance *= 1 + (kept * kept - 1) / (seen_ + 1);
      one.u_variance = std::max(one.u_variance, least_variance_);
    }

    Vector with_error;
    with_error << one.ratio, -with_past.head<kOrder - 1>();
    one.push(one.ratio);
    one.mean += with_error * (kept * deviation / variance);
    one.covariance -= with_error * with_error.transpose() / variance;
  }
  const double top = std::ranges::max_element(candidates_, {}, &Candidate::last_score)->last_score;
  for (Candidate& one : candidates_) {
    one.score *= 1 - 1 / kFramesRemembered;
    one.score += std::max(one.last_score - top, -kMostFromOneFrame);
  }
  return best.mean[0] + learned_share_ * own_surprise;
}

void NoiseFilter::skip() {
  for (Candidate& one : candidates_) {
    one.push(std::min(1 + slopes_.dot(one.covariance * slopes_), kLargestGapVariance));
  }
}

}  // namespace trbm::core
