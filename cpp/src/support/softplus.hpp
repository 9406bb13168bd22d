/// The scalar softplus. Blocks of numbers go through the kernels instead.
#pragma once

#include <algorithm>
#include <cmath>

namespace trbm::core {

/// log(1 + exp(x)), to about 1e-7.
inline double softplus(double x) {
  return std::max(x, 0.0) + std::log(1 + std::exp(static_cast<float>(-std::abs(x))));
}

}  // namespace trbm::core
