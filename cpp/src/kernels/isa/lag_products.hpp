/// Sums of entry-by-entry products, over some lags or over some frames.
#pragma once

#include "kernels/isa/bundle.hpp"

namespace trbm::kernels::TRBM_ISA {

constexpr int kLagVectors = 4;

/// out[j] += Σ_k x(k)[j] · y(k)[j] in N vectors from column `first`, for k in order.
template <int N, class X, class Y>
TRBM_INLINE void add_terms(float* out, int first, int terms, const X& x, const Y& y) {
  Vec sums[N];
  TRBM_UNROLL for (int v = 0; v < N; ++v) sums[v] = load(out + first + v * kWidth);
  for (int k = 0; k < terms; ++k) {
    const float *left = x(k) + first, *right = y(k) + first;
    TRBM_UNROLL for (int v = 0; v < N; ++v) {
      sums[v] = mul_add(load(left + v * kWidth), load(right + v * kWidth), sums[v]);
    }
  }
  TRBM_UNROLL for (int v = 0; v < N; ++v) store(out + first + v * kWidth, sums[v]);
}

template <class X, class Y>
TRBM_INLINE void add_terms_to_row(float* out, int cols, int terms, const X& x, const Y& y) {
  const int vectors = ceil_div(cols, kWidth);
  int v = 0;
  for (; v + kLagVectors <= vectors; v += kLagVectors) {
    add_terms<kLagVectors>(out, v * kWidth, terms, x, y);
  }
  for (; v + 2 <= vectors; v += 2) add_terms<2>(out, v * kWidth, terms, x, y);
  if (v < vectors) add_terms<1>(out, v * kWidth, terms, x, y);
}

inline void add_weighted_lags(Rows out, const ConstRows* lagged, ConstRows weights) {
  for (int i = 0; i < out.rows; ++i) {
    add_terms_to_row(
        row(out, i), out.cols, weights.rows, [&](int k) { return row(lagged[k], i); },
        [&](int k) { return row(weights, k); });
  }
}

inline void add_row_products(float* sum, ConstRows x, ConstRows y) {
  assert(same_shape(x, y));
  add_terms_to_row(
      sum, x.cols, x.rows, [&](int i) { return row(x, i); }, [&](int i) { return row(y, i); });
}

}  // namespace trbm::kernels::TRBM_ISA
