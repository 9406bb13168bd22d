/// Areas under the normal curve, accurate far into its tails.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

namespace trbm::core {

/// The log of the integral of exp(-t² / 2) from x on.
inline double log_tail(double x) {
  if (x > 30) return -x * x / 2 - std::log(x + 1 / x);
  return std::log(std::sqrt(std::numbers::pi / 2) * std::erfc(x / std::numbers::sqrt2));
}

/// The log of the same integral from `low` to `high`, one of which may be infinite.
inline double log_between(double low, double high) {
  if (low + high < 0) return log_between(-high, -low);
  const double whole = log_tail(low);
  return whole + std::log(std::max(-std::expm1(log_tail(high) - whole), 1e-300));
}

}  // namespace trbm::core
