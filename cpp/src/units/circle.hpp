/// Arithmetic on the values of an angle column, in the user's units.
#pragma once

#include <Eigen/Core>
#include <cmath>
#include <numbers>
#include <optional>

#include "trbm/parameters.hpp"

namespace trbm::core {

struct Circle {
  explicit Circle(const Column& angle) : low(angle.low), period(angle.high - angle.low) {}
  /// Empty unless the column is an angle.
  static std::optional<Circle> of(const Column& column) {
    return column.unit == Unit::angle ? std::optional(Circle(column)) : std::nullopt;
  }

  /// The same direction within the column's range.
  double wrap(double value) const { return value - period * std::floor((value - low) / period); }
  /// The shortest signed turn from `from` to `to`.
  double difference(double to, double from) const { return std::remainder(to - from, period); }
  /// The circular mean: the direction of the sum of the unit vectors.
  double mean(const Eigen::ArrayXd& values) const {
    constexpr double kTurn = 2 * std::numbers::pi;
    const Eigen::ArrayXd radians = values * (kTurn / period);
    return wrap(std::atan2(radians.sin().sum(), radians.cos().sum()) / kTurn * period);
  }

  double low, period;
};

}  // namespace trbm::core
