/// Samples of a layer part of the way from one bias to another, with their energy in the same pass.
#pragma once

#include "kernels/isa/units.hpp"

namespace trbm::kernels::TRBM_ISA {

TRBM_FLATTEN inline void sample_tempered(Rows out, const Tempering& given, Units units,
                                         ConstRows mask) {
  const Tempering path = given;
  const Vec beta = splat(path.beta);
  for (int i = 0; i < out.rows; ++i) {
    const float* base = row(path.base, i);
    const float* change = row(path.change, i);
    const float* weights = row(path.weights, i);
    const RowRandom random(path.draw, i);
    const auto input = [&](int j) { return mul_add(beta, load(change + j), load(base + j)); };
    float* states = row(out, i);
    fill_units(
        states, out.cols, units,
        [&](int j) {
          return ones_where_less(random.bernoulli_trial(j, mul(splat(-kLog2E), input(j))),
                                 splat(kUniformRange));
        },
        [&](int j, Vec stddev) { return mul_add(stddev, random.normal(j), input(j)); });
    if (mask.data != nullptr) {
      const float* kept = row(mask, i);
      fill_row(states, out.cols, [&](int j) { return mul(load(states + j), load(kept + j)); });
    }
    Vec sum = splat(0);
    for (int j = 0; j < out.cols; j += kWidth)
      sum = mul_add(load(states + j), load(weights + j), sum);
    path.sums[i] += path.gain * ei::predux(sum);
  }
}

TRBM_FLATTEN inline void sample_tempered_bits(Bits out, const Tempering& given) {
  const Tempering path = given;
  const Vec beta = splat(path.beta);
  for (int i = 0; i < out.rows; ++i) {
    const float* base = row(path.base, i);
    const float* change = row(path.change, i);
    const float* weights = row(path.weights, i);
    const RowRandom random(path.draw, i);
    Vec sum = splat(0);
    fill_bits(row(out, i), out.cols, [&](int j) {
      const Vec input = mul_add(beta, load(change + j), load(base + j));
      const Vec trial = random.bernoulli_trial(j, mul(splat(-kLog2E), input));
      sum = mul_add(ones_where_less(trial, splat(kUniformRange)), load(weights + j), sum);
      return less_bits(trial, splat(kUniformRange));
    });
    path.sums[i] += path.gain * ei::predux(sum);
  }
}

}  // namespace trbm::kernels::TRBM_ISA
