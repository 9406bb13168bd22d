#pragma once

#include <Eigen/Core>
#include <optional>
#include <vector>

namespace trbm::core {

/// Estimates white measurement noise in one real column, from a model's prediction errors.
///
/// A prediction from noisy values has the error  u_t + n_t - Σ slope_k · n_(t-k),  where u is the
/// process's innovation and n the noise. A Kalman filter over the last few n gives E[n_t]. The
/// ratio of the two variances is unknown, so a bank of filters covers many ratios, and the one with
/// the best recent likelihood is used (multiple-model adaptive estimation). The variance of u
/// adapts too, so that a volatile period is not mistaken for noise.
class NoiseFilter {
 public:
  static constexpr int kOrder = 8;
  using Vector = Eigen::Matrix<double, kOrder, 1>;

  /// `slopes` are the prediction's weights on the column's last values. If `noise_variance` is not
  /// given, it is estimated, and u has at least the `least_variance`. The `learned_share` of u
  /// counts as noise too; see learned_noise.hpp.
  NoiseFilter(const Vector& slopes, double least_variance, std::optional<double> noise_variance,
              double learned_share);

  /// The noise in the next value, which exceeds its prediction by `error`.
  double step(double error);
  /// Passes a missing value.
  void skip();

 private:
  /// Variances are in units of u's.
  struct Candidate {
    void push(double variance);

    double ratio, handicap;
    double u_variance, score = 0, last_score = 0;
    Vector mean = Vector::Zero();
    Eigen::Matrix<double, kOrder, kOrder> covariance = decltype(covariance)::Zero();
  };

  Vector slopes_;
  double least_variance_, learned_share_, seen_ = 0;
  bool noise_is_known_;
  std::vector<Candidate> candidates_;
};

}  // namespace trbm::core
