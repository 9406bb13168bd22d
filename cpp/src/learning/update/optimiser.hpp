#pragma once

#include <Eigen/Core>
#include <atomic>
#include <cstdint>

#include "learning/loss_weights.hpp"
#include "trbm/training.hpp"

namespace trbm::core {

/// What an optimiser remembers between updates.
struct OptimiserState {
  Eigen::VectorXf first, second;
  Eigen::VectorXf unit_means;  ///< See coordinates.hpp.

  std::int64_t steps = 0;
};

/// Adam or momentum. The steps of a unit that has a variance are in units of its standard
/// deviation.
class Optimiser {
 public:
  /// `settings` has all its choices made. Only the first `own_lags` of the own link are learned.
  Optimiser(Network& network, const Settings& settings, OptimiserState& state,
            const LossWeights& loss_weights, int own_lags);

  /// Starts an update whose gradient is a sum over `frames`, with step sizes times `pace`.
  void begin(double pace, double frames);
  /// A GradientTiles::Sink.
  void apply(const Region& region, ConstRows sum);
  /// Whether a parameter was held back from growing without bound.
  bool diverged() const { return diverged_; }

 private:
  void ascend_weights(const Region& region, ConstRows sum, const kernels::Step& step);

  void ascend_from_tracked(const Region& region, ConstRows sum, const kernels::Step& step);
  void ascend_own(const Region& region, ConstRows sum, kernels::Step step);
  void ascend(const Region& region, ConstRows sum, const kernels::Step& step);

  Network* network_;
  Settings settings_;
  OptimiserState* state_;
  int own_lags_;
  kernels::Step step_{};
  Buffer column_rates_, column_link_decays_, own_rates_, own_decays_;
  Buffer location_rates_;    ///< Zero for tracked columns, whose location comes from a regression.
  Eigen::ArrayXf binary_;    ///< 1 or 0 for each visible unit.
  Eigen::ArrayXf presence_;  ///< See LossWeights.
  std::atomic<bool> diverged_ = false;
};

}  // namespace trbm::core
