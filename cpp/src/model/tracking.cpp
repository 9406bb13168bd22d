#include "model/tracking.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

#include "support/require.hpp"

namespace trbm::core {
namespace {

/// The outlier threshold on the normal scale: a two-sided tail probability of 1e-4.
constexpr double kOutlierDeviations = 3.9;
constexpr float kLargestLoading = 1e4F, kLargestLogScale = 30;

using SettingsColumn = std::array<float, kTrackerRows>;

/// The rows that hold the weights of predictor k.
template <class Flat>
auto weights_of(const Layout& layout, int k, Flat& values) {
  if (k + 1 == layout.tracker.trend.rows) return layout.own()->matrix.in(values);
  int first = 0;
  for (int shorter = 0; shorter < k; ++shorter) first += kShortOrders[shorter];
  return layout.tracker.own_short.in(values).slice(first, kShortOrders[k]);
}

void check(const TrackerSettings& settings) {
  const auto within = [](float value, float low, float high) {
    return value >= low && value <= high;
  };
  require(settings.shift_threshold > 0 && settings.level_prior >= 0 &&
              within(settings.scale_gain, 0, 1) && within(settings.scale_weight, 0, 1) &&
              within(settings.dead_zone, 1e-3F, 1e3F) && within(settings.scale_floor, 1e-20F, 1) &&
              within(settings.multiplier, 1e-3F, 1e3F) && within(settings.tail, 1e-6F, 0.5F) &&
              settings.largest_deviation >= 0 && std::abs(settings.factor_mean) <= 1e3F &&
              within(settings.noise, 1e-3F, 1e3F) && within(settings.absent, 0, 1) &&
              settings.frames >= 0,
          "parameter 'tracker' has a value out of range");
}

}  // namespace

Eigen::ArrayXf without_trailing_zeros(const Eigen::ArrayXf& weights) {
  Eigen::Index used = weights.size();
  while (used > 0 && weights[used - 1] == 0) --used;
  return weights.head(used);
}

const OwnPredictor& TrackedColumn::predictor(std::int64_t age, int own_lag) const {
  if (age >= own_lag) return predictors.back();
  return predictors[std::ranges::upper_bound(kShortOrders, age) - kShortOrders.begin() - 1];
}

Tracking Tracking::read(const Layout& layout, const Columns& units, const Eigen::VectorXf& values) {
  Tracking tracking;
  const TrackerSlots& slots = layout.tracker;
  if (!layout.has_tracker()) return tracking;
  const auto loadings = array_of(slots.factors.in(values));
  require((loadings.abs() <= kLargestLoading).all() &&
              (array_of(slots.log_scale.in(values)).abs() <= kLargestLogScale).all(),
          "parameter 'factors' or 'log_scale' has a value out of range");
  tracking.factors = Factors(widened(loadings));

  for (int i = 0; i < units.size(); ++i) {
    const UnitKind& kind = units.group_of(i).kind();
    require(kind.is_real || (loadings.col(i) == 0).all(),
            "parameter 'factors' must be 0 for a column that is not real");
    if (!kind.is_real) continue;
    TrackedColumn& column = tracking.columns.emplace_back(TrackedColumn{.place = i});
    SettingsColumn stored{};
    Eigen::ArrayXf::Map(stored.data(), kTrackerRows) = array_of(slots.settings.in(values)).col(i);
    column.settings = std::bit_cast<TrackerSettings>(stored);
    check(column.settings);

    for (int k = 0; k < slots.trend.rows; ++k) {
      const Eigen::ArrayXf weights = array_of(weights_of(layout, k, values)).col(i);
      const auto entry = [&](const Slot& slot) { return slot.in(values).row(k)[i]; };
      column.predictors.push_back({without_trailing_zeros(weights), entry(slots.recent_weight),
                                   entry(slots.trend), std::exp(entry(slots.log_scale))});
    }
    for (const OwnPredictor& one : column.predictors)
      column.depth = std::max(column.depth, static_cast<int>(one.weights.size()));
    if (!layout.shape.lags.vv.empty())
      column.depth = std::max(column.depth, layout.shape.lags.vv.back());
    column.has_loadings = (loadings.col(i) != 0).any();
    const TailWarp warp{column.settings.tail};
    column.outlier_limit = static_cast<float>(warp.from_normal(kOutlierDeviations));
    // E[x²] = ν ((1 - 2 / ν)^(-1/2) - 1).
    const double square = (1 / std::sqrt(std::max(1 - 2 * warp.tail, 0.1)) - 1) / warp.tail;
    column.spread = static_cast<float>(std::sqrt(square));
  }
  return tracking;
}

std::optional<int> Tracking::index_of(int unit) const {
  const auto found = std::ranges::lower_bound(columns, unit, {}, &TrackedColumn::place);
  if (found == columns.end() || found->place != unit) return {};
  return static_cast<int>(found - columns.begin());
}

void Tracking::write(const Layout& layout, Eigen::VectorXf& values) const {
  const TrackerSlots& slots = layout.tracker;
  if (factors.count() > 0) array_of(slots.factors.in(values)) = factors.loadings().cast<float>();
  for (const TrackedColumn& column : columns) {
    const int i = column.place;
    const auto stored = std::bit_cast<SettingsColumn>(column.settings);
    array_of(slots.settings.in(values)).col(i) = Eigen::ArrayXf::Map(stored.data(), kTrackerRows);
    for (int k = 0; k < slots.trend.rows; ++k) {
      const OwnPredictor& predictor = column.predictors[k];
      auto weights = array_of(weights_of(layout, k, values));
      weights.col(i).setZero();
      weights.col(i).head(predictor.weights.size()) = predictor.weights;
      slots.recent_weight.in(values).row(k)[i] = predictor.recent_weight;
      slots.trend.in(values).row(k)[i] = predictor.trend;
      slots.log_scale.in(values).row(k)[i] = std::log(predictor.scale);
    }
  }
}

}  // namespace trbm::core
