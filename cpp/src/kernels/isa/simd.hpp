/// Vectors of the instruction set being compiled, on Eigen's packets.
///
/// Code in this folder calls no inline function from outside it or Eigen, not even View's members
/// or std::min: the linker could pick this copy for processors that cannot run it.
#pragma once

#include <Eigen/Core>
#include <cstdint>

#include "kernels/kernels.hpp"

#if defined(__GNUC__)
#pragma GCC diagnostic ignored "-Wignored-attributes"  // Vectors as template arguments.
#define TRBM_UNROLL _Pragma("GCC unroll 16")
#define TRBM_FLATTEN __attribute__((flatten))
#else
#define TRBM_UNROLL
#define TRBM_FLATTEN
#endif
#define TRBM_INLINE EIGEN_ALWAYS_INLINE

namespace trbm::kernels::TRBM_ISA {

namespace ei = Eigen::internal;

using Vec = ei::packet_traits<float>::type;
using Ints = ei::packet_traits<int>::type;
constexpr int kWidth = ei::packet_traits<float>::size;
#if defined(EIGEN_VECTORIZE_AVX512) || defined(EIGEN_VECTORIZE_NEON)
constexpr int kRegisters = 32;
#else
constexpr int kRegisters = 16;
#endif

TRBM_INLINE constexpr int least(int a, int b) { return a < b ? a : b; }
TRBM_INLINE constexpr int ceil_div(int a, int b) { return (a + b - 1) / b; }

template <class T>
TRBM_INLINE T* row(const View<T>& view, int i) {
  return view.data + (view.index != nullptr ? view.index[i] : i) * view.stride;
}

TRBM_INLINE Vec load(const float* from) { return ei::ploadu<Vec>(from); }
TRBM_INLINE void store(float* to, Vec x) { ei::pstoreu(to, x); }
TRBM_INLINE Vec splat(float x) { return ei::pset1<Vec>(x); }
TRBM_INLINE Ints splat_bits(std::uint32_t x) { return ei::pset1<Ints>(static_cast<int>(x)); }
TRBM_INLINE Vec add(Vec a, Vec b) { return ei::padd(a, b); }
TRBM_INLINE Vec sub(Vec a, Vec b) { return ei::psub(a, b); }
TRBM_INLINE Vec mul(Vec a, Vec b) { return ei::pmul(a, b); }
TRBM_INLINE Vec mul_add(Vec a, Vec b, Vec c) { return ei::pmadd(a, b, c); }
TRBM_INLINE Vec bounded(Vec x, Vec low, Vec high) { return ei::pmin(ei::pmax(x, low), high); }

/// All ones in the first `count` lanes.
TRBM_INLINE Vec first_lanes(int count) {
  return ei::pcmp_lt(ei::plset<Vec>(0), splat(static_cast<float>(count)));
}

/// Bit i tells whether lane i of a comparison holds.
TRBM_INLINE std::uint32_t lane_bits(Vec comparison) {
#if defined(EIGEN_VECTORIZE_AVX512)
  return _mm512_movepi32_mask(_mm512_castps_si512(comparison));
#elif defined(EIGEN_VECTORIZE_AVX)
  return _mm256_movemask_ps(comparison);
#elif defined(EIGEN_VECTORIZE_SSE)
  return _mm_movemask_ps(comparison);
#elif defined(EIGEN_VECTORIZE_NEON)
  static constexpr std::uint32_t kLaneValues[4] = {1, 2, 4, 8};
  return vaddvq_u32(vandq_u32(vreinterpretq_u32_f32(comparison), vld1q_u32(kLaneValues)));
#else
#error "trbm needs SSE2 or NEON"
#endif
}

TRBM_INLINE std::uint32_t less_bits(Vec a, Vec b) {
#if defined(EIGEN_VECTORIZE_AVX512)
  return _mm512_cmp_ps_mask(a, b, _CMP_LT_OQ);
#else
  return lane_bits(ei::pcmp_lt(a, b));
#endif
}

TRBM_INLINE std::uint32_t nonzero_bits(Vec x) {
#if defined(EIGEN_VECTORIZE_AVX512)
  return _mm512_cmp_ps_mask(x, splat(0), _CMP_NEQ_UQ);
#else
  return lane_bits(ei::pcmp_eq(x, splat(0))) ^ ((1U << kWidth) - 1);
#endif
}

TRBM_INLINE Vec ones_where_less(Vec a, Vec b) {
#if defined(EIGEN_VECTORIZE_AVX512)
  return _mm512_maskz_mov_ps(_mm512_cmp_ps_mask(a, b, _CMP_LT_OQ), splat(1));
#else
  return ei::pand(ei::pcmp_lt(a, b), splat(1));
#endif
}

constexpr float kLog2E = 1.44269504088896F;

/// 2^f for |f| <= 1/2, by its Taylor series; the relative error is below 2e-7.
TRBM_INLINE Vec exp2_of_fraction(Vec f) {
  Vec p = splat(1.5403530393e-4F);
  p = mul_add(p, f, splat(1.3333558146e-3F));
  p = mul_add(p, f, splat(9.6181291076e-3F));
  p = mul_add(p, f, splat(5.5504108665e-2F));
  p = mul_add(p, f, splat(2.4022650696e-1F));
  p = mul_add(p, f, splat(6.9314718056e-1F));
  return mul_add(p, f, splat(1));
}

/// Saturates, at 2^±125 or at 0 and infinity.
TRBM_INLINE Vec exp2(Vec x) {
#if defined(EIGEN_VECTORIZE_AVX512)
  const Vec fraction = _mm512_reduce_ps(x, _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC);
  return _mm512_scalef_ps(exp2_of_fraction(fraction), sub(x, fraction));
#else
  // Adding 1.5 · 2^23 leaves the nearest integer in the low bits.
  const Vec rounder = splat(12582912);
  x = bounded(x, splat(-125), splat(125));
  const Vec rounded = add(x, rounder);
  const Ints exponent = ei::plogical_shift_left<23>(ei::preinterpret<Ints>(rounded));
  const Vec mantissa = exp2_of_fraction(sub(x, sub(rounded, rounder)));
  return ei::preinterpret<Vec>(ei::padd(ei::preinterpret<Ints>(mantissa), exponent));
#endif
}

TRBM_INLINE Vec logistic(Vec x) {
  return ei::pdiv(splat(1), add(splat(1), exp2(mul(x, splat(-kLog2E)))));
}

/// Writes `value(j)`, the vector at column j, across a row of `cols`, and zero into its padding.
template <class F>
TRBM_INLINE void fill_row(float* out, int cols, const F& value) {
  int j = 0;
  for (; j + kWidth <= cols; j += kWidth) store(out + j, value(j));
  if (j < cols) store(out + j, ei::pand(value(j), first_lanes(cols - j)));
}

}  // namespace trbm::kernels::TRBM_ISA
