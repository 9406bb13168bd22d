/// The parameters of the real columns' location and scale, in the form that links/tracker.hpp
/// reads.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "model/factors.hpp"
#include "model/layout.hpp"
#include "model/running.hpp"
#include "units/columns.hpp"

namespace trbm::core {

/// A column's prediction from its own past u, its recent mean F and its level L:
///
///     L + Σ weights[k - 1] · (u[t - k] - L) + recent_weight · (F - L) + trend
struct OwnPredictor {
  Eigen::ArrayXf weights;
  float recent_weight = 0, trend = 0;
  float scale = 1;  ///< The typical size of its training errors.
};

Eigen::ArrayXf without_trailing_zeros(const Eigen::ArrayXf& weights);

struct TrackedColumn {
  /// The longest predictor that `age` frames of history allow. `age` is at least 1.
  const OwnPredictor& predictor(std::int64_t age, int own_lag) const;

  int place = 0;  ///< Its index among the visible units.
  TrackerSettings settings;
  std::vector<OwnPredictor> predictors;  ///< One for each short order, then the whole own link.
  /// Derived from the tail: the standardised error from which a value is an outlier, and the
  /// standard deviation of such errors.
  float outlier_limit = 0, spread = 1;
  int depth = 1;  ///< The longest lag at which it is read.
  bool has_loadings = false;
};

struct Tracking {
  /// Empty if the layout has no tracker. Refuses values out of range.
  static Tracking read(const Layout& layout, const Columns& units, const Eigen::VectorXf& values);
  /// The inverse of read(). No predictor may have more weights than its order.
  void write(const Layout& layout, Eigen::VectorXf& values) const;
  /// A visible unit's index in `columns`, if it is tracked.
  std::optional<int> index_of(int unit) const;

  std::vector<TrackedColumn> columns;
  Factors factors;
};

}  // namespace trbm::core
