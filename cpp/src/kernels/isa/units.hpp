/// Means and samples of binary and Gaussian units. Sigmoid, random number and comparison are fused.
#pragma once

#include "kernels/isa/random.hpp"

namespace trbm::kernels::TRBM_ISA {

/// Fills a row from `values(at)`, but from `input` where a mask is given and 0.
template <class F>
TRBM_INLINE void fill_masked(float* out, const float* input, int cols, const float* mask,
                             const F& values) {
  if (mask == nullptr) return fill_stretches(out, cols, values);
  fill_stretches(out, cols, [&](auto at) {
    return select(equal(load(mask, at), splat(0)), load(input, at), values(at));
  });
}

TRBM_FLATTEN inline void sigmoid(Rows out, ConstRows x, ConstRows offset) {
  assert(same_shape(out, x) && (offset.data == nullptr || same_shape(out, offset)));
  for (int i = 0; i < out.rows; ++i) {
    const float* input = row(x, i);
    const float* shift = offset.data == nullptr ? nullptr : row(offset, i);
    fill_stretches(row(out, i), out.cols, [&](auto at) {
      return logistic(shift == nullptr ? load(input, at) : add(load(input, at), load(shift, at)));
    });
  }
}

TRBM_FLATTEN inline void binary_means(Rows out, ConstRows x, const float* mask) {
  assert(same_shape(out, x));
  for (int i = 0; i < out.rows; ++i) {
    const float* input = row(x, i);
    fill_masked(row(out, i), input, out.cols, mask,
                [&](auto at) { return logistic(load(input, at)); });
  }
}

TRBM_FLATTEN inline void sample_binary(Rows out, ConstRows x, const float* mask, float temperature,
                                       Draw draw) {
  assert(same_shape(out, x));
  const Vec gain = splat(-kLog2E / temperature);
  for (int i = 0; i < out.rows; ++i) {
    const float* input = row(x, i);
    const RowRandom random(draw, i);
    fill_masked(row(out, i), input, out.cols, mask, [&](auto at) {
      return ones_where_less(random.bernoulli_trial(at, mul(gain, load(input, at))),
                             splat(kUniformRange));
    });
  }
}

TRBM_FLATTEN inline void sample_gaussian(Rows out, ConstRows x, const float* stddev,
                                         float temperature, Draw draw) {
  assert(same_shape(out, x));
  const Vec spread = square_root(splat(temperature));
  for (int i = 0; i < out.rows; ++i) {
    const float* input = row(x, i);
    const RowRandom random(draw, i);
    fill_stretches(row(out, i), out.cols, [&](auto at) {
      return mul_add(mul(spread, load(stddev, at)), random.normal(at), load(input, at));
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
  assert(same_shape(out, x));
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
  assert(same_shape(out, observed));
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
