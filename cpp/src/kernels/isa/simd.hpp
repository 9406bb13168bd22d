/// Vectors of the instruction set being compiled, on Eigen's packets.
///
/// Code in this folder calls no inline function from outside it or Eigen, not even View's members
/// or std::min: the linker could pick this copy for processors that cannot run it.
#pragma once

#include <Eigen/Core>
#include <cstdint>

#include "kernels/kernels.hpp"

#pragma GCC diagnostic ignored "-Wignored-attributes"  // Vectors as template arguments.
#define TRBM_UNROLL _Pragma("GCC unroll 16")
#define TRBM_KEEP_LOOP _Pragma("GCC unroll 1")
#define TRBM_FLATTEN __attribute__((flatten))
#define TRBM_INLINED __attribute__((always_inline))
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

/// An optimisation barrier that keeps a value in one register. Without it, GCC recomputes each
/// vector's address from a base and offsets.
template <class T>
TRBM_INLINE T opaque(T value) {
  asm("" : "+r"(value));
  return value;
}

/// Row i of a view. Without opaque(), GCC vectorises loops over rows with a masked load from
/// `index`, which is very slow when that pointer is null.
template <class T>
TRBM_INLINE T* row(const View<T>& view, int i) {
  return opaque(view.data + (view.index != nullptr ? view.index[i] : i) * view.stride);
}

template <class T, class U>
TRBM_INLINE bool same_shape(const View<T>& one, const View<U>& other) {
  return one.rows == other.rows && one.cols == other.cols;
}

/// Whether the shapes are valid for out = base + x · matrix.
template <class T>
TRBM_INLINE bool is_product(const Rows& out, const ConstRows& base, const View<T>& x,
                            const ConstRows& matrix) {
  return out.rows == x.rows && x.cols <= matrix.rows && out.cols == matrix.cols &&
         matrix.index == nullptr && (base.data == nullptr || same_shape(out, base));
}

/// Starts to bring `count` floats that are needed later into the second-level cache.
TRBM_INLINE void fetch_for_later(const float* from, int count) {
  for (int j = 0; j < count; j += kPad) __builtin_prefetch(from + j, 0, 2);
}

TRBM_INLINE Vec load(const float* from) { return ei::ploadu<Vec>(from); }
TRBM_INLINE void store(float* to, Vec x) { ei::pstoreu(to, x); }
TRBM_INLINE Vec splat(float x) { return ei::pset1<Vec>(x); }
TRBM_INLINE Ints splat_bits(std::uint32_t x) { return ei::pset1<Ints>(static_cast<int>(x)); }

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

TRBM_INLINE Vec one_if_less(Vec a, Vec b) {
#if defined(EIGEN_VECTORIZE_AVX512)
  return _mm512_maskz_mov_ps(_mm512_cmp_ps_mask(a, b, _CMP_LT_OQ), splat(1));
#else
  return ei::pand(ei::pcmp_lt(a, b), splat(1));
#endif
}

/// Writes `value(j)`, the vector at column j, across a row of `cols`, and zero into its padding.
template <class F>
TRBM_INLINE void fill_row(float* out, int cols, const F& value) {
  int j = 0;
  for (; j + kWidth <= cols; j += kWidth) store(out + j, value(j));
  if (j < cols) store(out + j, ei::pand(value(j), first_lanes(cols - j)));
}

}  // namespace trbm::kernels::TRBM_ISA
