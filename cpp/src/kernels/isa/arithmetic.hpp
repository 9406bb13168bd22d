/// Entry-by-entry arithmetic and sums.
#pragma once

#include "kernels/isa/bundle.hpp"

namespace trbm::kernels::TRBM_ISA {

template <class F>
TRBM_INLINE void combine(const Rows& out, const ConstRows& x, const ConstRows& y, const F& f) {
  assert(same_shape(out, x) && same_shape(out, y));
  for (int i = 0; i < out.rows; ++i) {
    const float* left = row(x, i);
    const float* right = row(y, i);
    fill_row(row(out, i), out.cols, [&](int j) { return f(load(left + j), load(right + j)); });
  }
}

inline void mix(Rows out, float x_weight, ConstRows x, float y_weight, ConstRows y) {
  combine(out, x, y,
          [&](Vec a, Vec b) { return mul_add(splat(x_weight), a, mul(splat(y_weight), b)); });
}

inline void multiply(Rows out, ConstRows x, ConstRows y) {
  combine(out, x, y, [](Vec a, Vec b) { return mul(a, b); });
}

inline void add_rows(float* sum, ConstRows x) {
  // The processor does not foresee the rows of a strip.
  const int ahead = ceil_div(1024, x.cols + 1);
  for (int i = 0; i < x.rows; ++i) {
    if (i + ahead < x.rows) fetch_for_later(row(x, i + ahead), x.cols);
    const float* from = row(x, i);
    for (int j = 0; j < x.cols; j += kWidth) store(sum + j, add(load(sum + j), load(from + j)));
  }
}

inline void squared_norms(float* out, ConstRows x) {
  for (int i = 0; i < x.rows; ++i) {
    const float* from = row(x, i);
    Vec sum = splat(0);
    for (int j = 0; j < x.cols; j += kWidth) sum = mul_add(load(from + j), load(from + j), sum);
    out[i] = ei::predux(sum);
  }
}

}  // namespace trbm::kernels::TRBM_ISA
