/// Sums in the log domain, over tables of states.
#pragma once

#include "kernels/isa/exponential.hpp"

namespace trbm::kernels::TRBM_ISA {

using Doubles = ei::packet_traits<double>::type;
constexpr int kDoubleWidth = ei::packet_traits<double>::size;

/// softplus(x) = max(x, 0) + log(1 + exp(-|x|)), and this many such factors share one logarithm.
constexpr int kFactorsPerLog = 64;

TRBM_FLATTEN inline void softplus_sums(double* out, const float* offsets, ConstRows table,
                                       const float* scales) {
  for (int first = 0; first < table.rows; first += kFactorsPerLog) {
    const int count = least(kFactorsPerLog, table.rows - first);
    float below[kFactorsPerLog], above[kFactorsPerLog];
    for (int u = 0; u < count; ++u) {
      const float offset = offsets[first + u];
      below[u] = offset < 0 ? offset : 0;
      above[u] = below[u] - offset;
    }
    for (int j = 0; j < table.cols; j += kWidth) {
      const Vec scale = scales == nullptr ? splat(1) : load(scales + j);
      const float* entries = table.data + first * table.stride + j;
      Vec linear = splat(0), factors = splat(1);
      for (int u = 0; u < count; ++u) {
        const Vec on = mul_add(scale, load(entries + u * table.stride), splat(below[u]));
        const Vec off = splat(above[u]);
        linear = add(linear, ei::pmax(on, off));
        factors = mul_add(factors, exp2(mul(ei::pabs(sub(on, off)), splat(-kLog2E))), factors);
      }
      float sums[kWidth];
      store(sums, add(linear, ei::plog(factors)));
      for (int lane = 0; lane < kWidth; ++lane) out[j + lane] += sums[lane];
    }
  }
}

inline void weighted_sigmoids(double* out, const float* offsets, ConstRows table,
                              const float* weights) {
  for (int u = 0; u < table.rows; ++u) {
    const float* entries = row(table, u);
    Vec sum = splat(0);
    for (int j = 0; j < table.cols; j += kWidth) {
      sum = mul_add(load(weights + j), logistic(add(splat(offsets[u]), load(entries + j))), sum);
    }
    out[u] += ei::predux(sum);
  }
}

TRBM_INLINE void add_to_copy(double* __restrict to, const double* __restrict from, int count,
                             double addend) {
  for (int i = 0; i < count; ++i) to[i] = from[i] + addend;
}

inline void quadratic_table(double* out, const double* form, int stride, int bits) {
  out[0] = 0;
  for (int bit = 0; bit < bits; ++bit) {
    const int half = 1 << bit;
    const double* couplings = form + bit * stride;
    double* __restrict with_bit = out + half;
    with_bit[0] = couplings[bit];
    for (int k = 0; k < bit; ++k) add_to_copy(with_bit + (1 << k), with_bit, 1 << k, couplings[k]);
    for (int i = 0; i < half; ++i) with_bit[i] += out[i];
  }
}

TRBM_FLATTEN inline Exponentials exponentiate(double* values, int count) {
  Doubles peaks = ei::ploadu<Doubles>(values);
  for (int i = 0; i < count; i += kDoubleWidth) {
    peaks = ei::pmax(peaks, ei::ploadu<Doubles>(values + i));
  }
  const double peak = ei::predux_max(peaks);
  Doubles sums = ei::pset1<Doubles>(0);
  for (int i = 0; i < count; i += kWidth) {
    float lanes[kWidth];
    for (int lane = 0; lane < kWidth; ++lane)
      lanes[lane] = static_cast<float>(values[i + lane] - peak);
    store(lanes, exp2(mul(ei::pmax(load(lanes), splat(-80)), splat(kLog2E))));
    for (int lane = 0; lane < kWidth; ++lane) values[i + lane] = lanes[lane];
    for (int lane = 0; lane < kWidth; lane += kDoubleWidth) {
      sums = ei::padd(sums, ei::ploadu<Doubles>(values + i + lane));
    }
  }
  return {peak, ei::predux(sums)};
}

}  // namespace trbm::kernels::TRBM_ISA
