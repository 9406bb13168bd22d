#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "trbm/parameters.hpp"

namespace trbm::core {

/// The least and the greatest value of a real column. A count's `high` only limits its draws.
inline std::pair<double, double> bounds_of(const Column& column) {
  if (column.unit == Unit::count) return {0, HUGE_VAL};
  return {column.low, column.high};
}

/// A distance from z that survives rounding to float32, also where denormals are flushed.
inline double rounding_margin(double z) { return 2e-7 * std::abs(z) + 1e-30; }

/// Between the value v of a count or a bounded column and that of its unit, z:
///
///     v = origin + u + bend · u²        origin + u = center + scale · z
///
/// So u grows as v near the origin and as its square root far from it, and the mean of v follows
/// from the mean and variance of z. With a gap, v = origin - u + bend · u²: the bound itself is at
/// u = 0, and all values above it lie beyond u = 1 / bend.
class Warp {
 public:
  /// With center = origin and scale 1, so that z = u.
  explicit Warp(const Column& column)
      : origin_(origin_of(column)), bend_(column.bend), gap_(column.gap ? 1 / column.bend : 0) {}
  Warp(const Column& column, double center, double scale) : Warp(column) {
    offset_ = center - origin_;
    scale_ = scale;
  }

  static double origin_of(const Column& column) {
    return std::isfinite(column.low) ? column.low : 0;
  }

  double offset() const { return offset_; }
  double scale() const { return scale_; }

  double to_unit(double value) const { return value == origin_ ? -offset_ / scale_ : above(value); }
  /// The same, but at the origin it is the limit from above.
  double above(double value) const {
    const double distance = value - origin_;
    return (gap_ + 2 * distance / (1 + std::sqrt(1 + 4 * bend_ * distance)) - offset_) / scale_;
  }
  /// dv / dz.
  double slope(double z) const { return scale_ * (1 + 2 * bend_ * past_gap(z)); }

  double to_value(double z, double variance = 0) const {
    const double u = past_gap(z);
    return origin_ + u + bend_ * (u * u + scale_ * scale_ * variance);
  }

  /// Of v, which two moments of z do not settle. It is the greater of what it would be if z were
  /// normal, and if z were either at the origin or at one other point.
  double stddev(double z, double variance) const {
    const double spread = scale_ * scale_ * variance, u = offset_ + scale_ * z;
    const double normal = std::pow(slope(z), 2) * variance + 2 * std::pow(bend_ * spread, 2);
    if (bend_ == 0 || u <= 0) return std::sqrt(normal);
    // That point recedes without bound as the mean u nears the origin, where approximate moments
    // cannot place it. So the ratio sqrt(spread) / u is regularised, and peaks at 5.
    const double ratio = std::sqrt(spread) * u / (u * u + 0.01 * spread);
    return std::max(std::sqrt(normal), (to_value(z, variance) - origin_) * ratio);
  }

 private:
  double past_gap(double z) const { return offset_ + scale_ * z - gap_; }

  double origin_, bend_, gap_, offset_ = 0, scale_ = 1;
};

}  // namespace trbm::core
