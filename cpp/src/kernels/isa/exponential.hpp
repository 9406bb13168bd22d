/// Powers of two and the logistic function, of vectors or bundles.
#pragma once

#include "kernels/isa/bundle.hpp"

namespace trbm::kernels::TRBM_ISA {

constexpr float kLog2E = 1.44269504088896F;

/// 2^f for |f| <= 1/2, by its Taylor series; the relative error is below 2e-7.
template <class T>
TRBM_INLINE T exp2_of_fraction(const T& f) {
  T p = mul_add(splat(1.5403530393e-4F), f, splat(1.3333558146e-3F));
  p = mul_add(p, f, splat(9.6181291076e-3F));
  p = mul_add(p, f, splat(5.5504108665e-2F));
  p = mul_add(p, f, splat(2.4022650696e-1F));
  p = mul_add(p, f, splat(6.9314718056e-1F));
  return mul_add(p, f, splat(1));
}

#if defined(EIGEN_VECTORIZE_AVX512)
TRBM_INLINE Vec exp2_by_scaling(Vec x) {
  const Vec fraction = _mm512_reduce_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
  return _mm512_scalef_ps(exp2_of_fraction(fraction), sub(x, fraction));
}
/// Saturates, at 0 and infinity.
TRBM_PARTWISE(exp2, exp2_by_scaling)
#else
/// Saturates, at 2^±125.
template <class T>
TRBM_INLINE T exp2(const T& unbounded) {
  // Adding 1.5 · 2^23 leaves the nearest integer in the low bits.
  const Vec rounder = splat(12582912);
  const T x = bounded(unbounded, splat(-125), splat(125));
  const T rounded = add(x, rounder);
  const T mantissa = exp2_of_fraction(sub(x, sub(rounded, rounder)));
  return as_floats(add(as_ints(mantissa), shift_left<23>(as_ints(rounded))));
}
#endif

template <class T>
TRBM_INLINE T logistic(const T& x) {
  return divide(splat(1), add(splat(1), exp2(mul(x, splat(-kLog2E)))));
}

}  // namespace trbm::kernels::TRBM_ISA
