#pragma once

#include <Eigen/Core>
#include <vector>

#include "support/state.hpp"

namespace trbm::core {

/// Exponentially weighted moving averages of one signal, with spans of 1, 4, 16 and so on up to a
/// window. Each is compared with its own running mean and variance, so that seasons,
/// autocorrelation and drift need no model: they widen the limits.
class Baseline {
 public:
  /// Each average's standard deviation is at least what white noise of `least_spread` would give
  /// it.
  Baseline(int window, double least_spread);

  /// Estimates the moments anew from fault-free values, and resets the averages to their means.
  void fit(const std::vector<double>& values);
  void forget() { count_ = 0; }
  void rewind();

  /// Updates the averages with the next value. Each is clipped to `reach` standard deviations from
  /// its mean, or up to three times that for short spans.
  void update_averages(double value, double reach);
  /// Updates the running mean and variance of each average, with a weight from 0 to 1.
  void update_moments(double weight);
  /// The averages' deviations from their means, in standard deviations, over the spans above 1.
  /// Both are 0 until the baseline has seen enough values.
  double largest_deviation() const;
  double sum_of_squared_deviations() const;

  void transfer(StateTransfer& state) { state(averages_, count_, memory_); }

 private:
  struct Average {
    void transfer(StateTransfer& state) { state(value, mean, variance, mean_square_change); }

    double gain, least_spread;
    double value = 0, change = 0;
    double mean = 0, variance = 0, mean_square_change = 0;
  };

  bool is_young() const;
  double spread(const Average& average) const;
  double largest_pull() const;
  void update_averages(double value, double pull, double reach);

  std::vector<Average> averages_;
  /// The effective number of values in the moments, and its cap.
  double count_ = 0, memory_ = 0;
};

/// An EWMA control chart (Roberts 1959) with an adaptive baseline.
///
/// The baseline's moments are redescending M-estimates: an average within the limit updates them
/// fully, and one far beyond it hardly at all. So they follow a drift but not a jump. An alarm that
/// lasts for `patience` values starts a new baseline. The former one is kept, in case the signal
/// returns.
class Chart {
 public:
  /// `patience` is the number of alarmed values after which a change is accepted as normal.
  Chart(int window, double least_spread, int patience)
      : current_(window, least_spread), former_(current_), patience_(patience) {}

  /// Sets the limit from fault-free values, with NaN for gaps. It is the larger of their empirical
  /// quantile and the Gaussian one for this `rate` of false alarms.
  void calibrate(const Eigen::ArrayXd& normal, double rate);
  /// Takes the next value, and returns the largest deviation divided by the limit, so above 1 is an
  /// alarm. NaN gives 0.
  double step(double value);
  /// The sum of squared deviations divided by the squared limit. Unlike step(), it still ranks
  /// charts whose alarms have saturated.
  double blame() const { return current_.sum_of_squared_deviations() / (limit_ * limit_); }

  void transfer(StateTransfer& state) { state(current_, former_, limit_, alarmed_, restarts_); }

 private:
  Baseline current_, former_;
  int patience_;
  double limit_ = 1;    ///< In standard deviations.
  double alarmed_ = 0;  ///< Recent values beyond the limit, less those within.
  double restarts_ = 0;
};

}  // namespace trbm::core
