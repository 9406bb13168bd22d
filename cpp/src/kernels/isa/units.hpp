/// Means and samples of binary and Gaussian units. Sigmoid, random number and comparison are fused.
#pragma once

#include "kernels/isa/bit_lists.hpp"
#include "kernels/isa/random.hpp"
#include "kernels/isa/simd.hpp"

namespace trbm::kernels::TRBM_ISA {

/// Fills a row from `binary(j)` and `gaussian(j, stddev)`, skipping a kind that no unit has.
template <class Binary, class Gaussian>
TRBM_INLINE void fill_units(float* out, int cols, const Units& units, const Binary& binary,
                            const Gaussian& gaussian) {
  if (units.stddev == nullptr) return fill_row(out, cols, binary);
  const bool any_binary = units.any_binary;
  const float* stddevs = units.stddev;
  fill_row(out, cols, [&](int j) {
    const Vec stddev = load(stddevs + j);
    const Vec value = gaussian(j, stddev);
    return any_binary ? ei::pselect(ei::pcmp_eq(stddev, splat(0)), binary(j), value) : value;
  });
}

inline void sigmoid(Rows out, ConstRows x, ConstRows offset) {
  for (int i = 0; i < out.rows; ++i) {
    const float* input = row(x, i);
    const float* shift = offset.data == nullptr ? nullptr : row(offset, i);
    fill_row(row(out, i), out.cols, [&](int j) {
      return logistic(shift == nullptr ? load(input + j) : add(load(input + j), load(shift + j)));
    });
  }
}

inline void means(Rows out, ConstRows x, Units units) {
  for (int i = 0; i < out.rows; ++i) {
    const float* input = row(x, i);
    fill_units(
        row(out, i), out.cols, units, [&](int j) { return logistic(load(input + j)); },
        [&](int j, Vec /*stddev*/) { return load(input + j); });
  }
}

TRBM_FLATTEN inline void sample(Rows out, ConstRows x, Units units, float temperature, Draw draw) {
  const Vec gain = splat(-kLog2E / temperature);
  const Vec spread = ei::psqrt(splat(temperature));
  for (int i = 0; i < out.rows; ++i) {
    const float* input = row(x, i);
    const RowRandom random(draw, i);
    fill_units(
        row(out, i), out.cols, units,
        [&](int j) {
          return ones_where_less(random.bernoulli_trial(j, mul(gain, load(input + j))),
                                 splat(kUniformRange));
        },
        [&](int j, Vec stddev) {
          return mul_add(mul(spread, stddev), random.normal(j), load(input + j));
        });
  }
}

/// Fills a row of bits from `states(j)`, the mask of the vector at column j.
template <class F>
TRBM_INLINE void fill_bits(std::uint32_t* words, int cols, const F& states) {
  int j = 0;
  for (; j + 16 < cols; j += 32) {
    words[j / 32] = mask_of_16(j, states) | mask_of_16(j + 16, states) << 16U;
  }
  if (j < cols) words[j / 32] = mask_of_16(j, states);
  words[(cols - 1) / 32] &= ~0U >> ((32 - cols % 32) % 32);
}

TRBM_FLATTEN inline void sample_bits(Bits out, ConstRows x, float temperature, Draw draw) {
  const Vec gain = splat(-kLog2E / temperature);
  for (int i = 0; i < out.rows; ++i) {
    const float* input = row(x, i);
    const RowRandom random(draw, i);
    fill_bits(row(out, i), out.cols, [&](int j) {
      return less_bits(random.bernoulli_trial(j, mul(gain, load(input + j))), splat(kUniformRange));
    });
  }
}

inline void clamp(Rows out, ConstRows observed) {
  for (int i = 0; i < out.rows; ++i) {
    float* free = row(out, i);
    const float* given = row(observed, i);
    fill_row(free, out.cols, [&](int j) {
      const Vec value = load(given + j);
      return ei::pselect(ei::pcmp_eq(value, value), value, load(free + j));
    });
  }
}

}  // namespace trbm::kernels::TRBM_ISA
