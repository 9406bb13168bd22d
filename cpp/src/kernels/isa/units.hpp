/// Means and samples of binary and Gaussian units. Sigmoid, random number and comparison are fused.
#pragma once

#include "kernels/isa/random.hpp"

namespace trbm::kernels::TRBM_ISA {

/// Fills a row from `binary(at)` and `gaussian(at, stddev)`, skipping a kind that no unit has.
template <class Binary, class Gaussian>
TRBM_INLINE void fill_units(float* out, int cols, const Units& units, const Binary& binary,
                            const Gaussian& gaussian) {
  if (units.stddev == nullptr) return fill_stretches(out, cols, binary);
  const bool any_binary = units.any_binary;
  const float* stddevs = units.stddev;
  fill_stretches(out, cols, [&](auto at) {
    const auto stddev = load(stddevs, at);
    const auto value = gaussian(at, stddev);
    return any_binary ? select(equal(stddev, splat(0)), binary(at), value) : value;
  });
}

TRBM_FLATTEN inline void sigmoid(Rows out, ConstRows x, ConstRows offset) {
  for (int i = 0; i < out.rows; ++i) {
    const float* input = row(x, i);
    const float* shift = offset.data == nullptr ? nullptr : row(offset, i);
    fill_stretches(row(out, i), out.cols, [&](auto at) {
      return logistic(shift == nullptr ? load(input, at) : add(load(input, at), load(shift, at)));
    });
  }
}

TRBM_FLATTEN inline void means(Rows out, ConstRows x, Units units) {
  for (int i = 0; i < out.rows; ++i) {
    const float* input = row(x, i);
    fill_units(
        row(out, i), out.cols, units, [&](auto at) { return logistic(load(input, at)); },
        [&](auto at, auto /*stddev*/) { return load(input, at); });
  }
}

TRBM_FLATTEN inline void sample(Rows out, ConstRows x, Units units, float temperature, Draw draw) {
  const Vec gain = splat(-kLog2E / temperature);
  const Vec spread = square_root(splat(temperature));
  for (int i = 0; i < out.rows; ++i) {
    const float* input = row(x, i);
    const RowRandom random(draw, i);
    fill_units(
        row(out, i), out.cols, units,
        [&](auto at) {
          return ones_where_less(random.bernoulli_trial(at, mul(gain, load(input, at))),
                                 splat(kUniformRange));
        },
        [&](auto at, auto stddev) {
          return mul_add(mul(spread, stddev), random.normal(at), load(input, at));
        });
  }
}

/// Fills a row of bits from `trials(at)`; see RowRandom::bernoulli_trial.
template <class F>
TRBM_INLINE void fill_bits(std::uint32_t* words, int cols, const F& trials) {
  std::uint32_t word = 0;
  for_stretches(cols, [&]<int kCount>(Stretch<kCount> at) {
    const Bundle<Vec, kCount> results = trials(at);
    const int place = kBundled * kWidth == 32 ? 0 : at.first % 32;
    if (place == 0) word = 0;
    TRBM_UNROLL
    for (int n = 0; n < kCount; ++n) {
      word |= less_bits(results.parts[n], splat(kUniformRange)) << (place + n * kWidth);
    }
    words[at.first / 32] = word;
  });
  words[(cols - 1) / 32] &= ~0U >> ((32 - cols % 32) % 32);
}

TRBM_FLATTEN inline void sample_bits(Bits out, ConstRows x, float temperature, Draw draw) {
  const Vec gain = splat(-kLog2E / temperature);
  for (int i = 0; i < out.rows; ++i) {
    const float* input = row(x, i);
    const RowRandom random(draw, i);
    fill_bits(row(out, i), out.cols,
              [&](auto at) { return random.bernoulli_trial(at, mul(gain, load(input, at))); });
  }
}

inline std::int64_t count_bits(Bits x) {
  std::int64_t total = 0;
  for (int i = 0; i < x.rows; ++i) {
    const std::uint32_t* words = row(x, i);
    for (int w = 0; w < ceil_div(x.cols, 32); ++w) total += __builtin_popcount(words[w]);
  }
  return total;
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
