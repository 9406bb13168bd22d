#pragma once

#include <Eigen/Core>
#include <atomic>
#include <cstdint>
#include <span>

#include "learning/gradient_tiles.hpp"
#include "trbm/training.hpp"

namespace trbm::core {

/// A Gaussian column's least variance, in units of its whole variance.
constexpr float kVarianceFloor = 1e-6F;

/// What an optimiser remembers between updates.
struct Moments {
  Eigen::VectorXf first, second;
  Eigen::VectorXf unit_means;  ///< See centering.hpp.
  std::int64_t steps = 0;
};

/// Adam or momentum. A Gaussian column's steps are in units of its residual standard deviation.
class Optimiser {
 public:
  /// `settings` has all its choices made. No variance falls below its entry of `variance_floors`.
  Optimiser(Network& network, const Settings& settings, Moments& moments,
            const Eigen::ArrayXf& variance_floors, std::span<const PatchyColumn> patchy);

  Moments& moments() { return *moments_; }
  /// Starts an update whose gradient is a sum over `frames`, with step sizes times `pace`.
  void begin(double pace, double frames);
  /// A GradientTiles::Sink.
  void apply(const Region& region, ConstRows sum);
  /// Whether a parameter was held back from growing without bound.
  bool diverged() const { return diverged_; }

 private:
  void ascend_around_patchy(const Region& region, ConstRows sum, const kernels::Step& step);
  void ascend(const Region& region, ConstRows sum, const kernels::Step& step);

  Network* network_;
  Settings settings_;
  Moments* moments_;
  Eigen::ArrayXf log_floors_;
  kernels::Step step_{};
  Buffer column_rates_, column_link_decays_;
  Eigen::ArrayXd presences_;  ///< Per column; 1 unless it is patchy.
  std::atomic<bool> diverged_ = false;
};

}  // namespace trbm::core
