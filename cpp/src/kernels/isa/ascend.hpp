/// The optimiser's step, in one pass over a tile.
#pragma once

#include "kernels/isa/bundle.hpp"

namespace trbm::kernels::TRBM_ISA {

inline bool ascend(Rows parameters, ConstRows gradient, Rows first, Rows second,
                   const Step& given) {
  constexpr float kEpsilon = 1e-8F;
  const Step step = given;
  std::uint32_t all_within = ~0U;
  for (int i = 0; i < parameters.rows; ++i) {
    float* values = row(parameters, i);
    float* means = row(first, i);
    float* squares = second.data == nullptr ? nullptr : row(second, i);
    const float* sums = row(gradient, i);
    for (int j = 0; j < parameters.cols; j += kWidth) {
      const Vec old = load(values + j);
      Vec l2 = splat(step.l2);
      if (step.column_l2 != nullptr) l2 = add(l2, load(step.column_l2 + j));
      const Vec g = mul_add(splat(step.gradient_scale), load(sums + j), mul(ei::pnegate(l2), old));
      const Vec velocity = mul_add(splat(step.first_decay), load(means + j), g);
      store(means + j, velocity);

      Vec rate = splat(step.rate);
      if (step.column_rates != nullptr) rate = mul(rate, load(step.column_rates + j));
      if (squares != nullptr) {
        const Vec square = mul_add(splat(step.second_decay), load(squares + j),
                                   mul(splat(1 - step.second_decay), mul(g, g)));
        store(squares + j, square);
        const Vec spread = ei::psqrt(mul(square, splat(step.second_correction)));
        rate = ei::pdiv(rate, add(spread, splat(kEpsilon)));
      }
      Vec moved = mul_add(rate, velocity, old);
      // A soft threshold, so that L1 gives exact zeros. The velocity sums 1 / (1 - decay)
      // gradients.
      const Vec threshold = mul(rate, splat(step.l1 / (1 - step.first_decay)));
      moved = sub(moved, bounded(moved, ei::pnegate(threshold), threshold));

      const Vec within = ei::pcmp_le(ei::pabs(moved), splat(step.limit));
      all_within &= lane_bits(within);
      store(values + j, ei::pselect(within, moved, old));
    }
  }
  constexpr std::uint32_t kAllLanes = (1U << kWidth) - 1;
  return (all_within & kAllLanes) == kAllLanes;
}

}  // namespace trbm::kernels::TRBM_ISA
