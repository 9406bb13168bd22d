/// Arithmetic on one vector, or on a bundle of independent vectors that go through each step
/// together.
///
/// A hash or an exponential is a long chain of dependent instructions, and a processor's
/// out-of-order window is too short to overlap many such chains. A bundle interleaves their
/// instructions, which hides the latency.
#pragma once

#include "kernels/isa/simd.hpp"

namespace trbm::kernels::TRBM_ISA {

constexpr int kBundled = least(4, 32 / kWidth);

template <class T, int kCount>
struct Bundle {
  T parts[kCount];
};

template <class T>
constexpr int kPartsOf = 0;
template <class T, int kCount>
constexpr int kPartsOf<Bundle<T, kCount>> = kCount;

/// Part n of a bundle. A single vector is broadcast to every part.
template <class T>
TRBM_INLINE auto part(const T& x, int n) {
  if constexpr (kPartsOf<T> == 0) {
    return x;
  } else {
    return x.parts[n];
  }
}

template <int kCount, class F>
TRBM_INLINE auto bundle(const F& part_at) {
  Bundle<decltype(part_at(0)), kCount> result;
  TRBM_UNROLL
  for (int n = 0; n < kCount; ++n) result.parts[n] = part_at(n);
  return result;
}

/// Defines `name` as `function` on vectors, and on bundles part by part.
#define TRBM_PARTWISE(name, ...)                                                \
  template <int... kShift, class... T>                                          \
  TRBM_INLINE auto name(const T&... x) {                                        \
    if constexpr (constexpr int kCount = (kPartsOf<T> | ...); kCount == 0) {    \
      return __VA_ARGS__(x...);                                                 \
    } else {                                                                    \
      return bundle<kCount>([&](int n) { return __VA_ARGS__(part(x, n)...); }); \
    }                                                                           \
  }

TRBM_PARTWISE(add, ei::padd)
TRBM_PARTWISE(sub, ei::psub)
TRBM_PARTWISE(mul, ei::pmul)
TRBM_PARTWISE(mul_add, ei::pmadd)
TRBM_PARTWISE(divide, ei::pdiv)
TRBM_PARTWISE(square_root, ei::psqrt)
TRBM_PARTWISE(minimum, ei::pmin)
TRBM_PARTWISE(maximum, ei::pmax)
TRBM_PARTWISE(magnitude, ei::pabs)
TRBM_PARTWISE(at_most, ei::pcmp_le)
TRBM_PARTWISE(equal, ei::pcmp_eq)
TRBM_PARTWISE(select, ei::pselect)
TRBM_PARTWISE(ones_where_less, one_if_less)
TRBM_PARTWISE(exclusive_or, ei::pxor)
TRBM_PARTWISE(shift_left, ei::plogical_shift_left<kShift...>)
TRBM_PARTWISE(shift_right, ei::plogical_shift_right<kShift...>)
TRBM_PARTWISE(shift_right_signed, ei::parithmetic_shift_right<kShift...>)
TRBM_PARTWISE(to_floats, ei::pcast<Ints, Vec>)
TRBM_PARTWISE(as_floats, ei::preinterpret<Vec>)
TRBM_PARTWISE(as_ints, ei::preinterpret<Ints>)

template <class T, class Bound>
TRBM_INLINE T bounded(const T& x, const Bound& low, const Bound& high) {
  return minimum(maximum(x, low), high);
}

/// `kCount` vectors of a row, from column `first` on.
template <int kCount>
struct Stretch {
  int first;
};

template <int kCount>
TRBM_INLINE Bundle<Vec, kCount> load(const float* from, Stretch<kCount> at) {
  return bundle<kCount>([&](int n) { return load(from + at.first + n * kWidth); });
}

template <int kCount>
TRBM_INLINE void store(float* to, Stretch<kCount> at, const Bundle<Vec, kCount>& x) {
  TRBM_UNROLL
  for (int n = 0; n < kCount; ++n) store(to + at.first + n * kWidth, x.parts[n]);
}

/// Calls `visit(stretch)` along a row, up to the vector that holds its last column.
template <int kCount = kBundled, class F>
TRBM_INLINE void for_stretches(int cols, const F& visit, int first = 0) {
  for (; first + (kCount - 1) * kWidth < cols; first += kCount * kWidth) {
    visit(Stretch<kCount>{first});
    if constexpr (kCount < kBundled) return;
  }
  if constexpr (kCount > 1) for_stretches<kCount - 1>(cols, visit, first);
}

/// Writes `values(stretch)` across a row of `cols`, and zero into its padding.
template <class F>
TRBM_INLINE void fill_stretches(float* out, int cols, const F& values) {
  for_stretches(cols, [&](auto at) { store(out, at, values(at)); });
  if (const int last = cols / kWidth * kWidth; last < cols) {
    store(out + last, ei::pand(load(out + last), first_lanes(cols - last)));
  }
}

}  // namespace trbm::kernels::TRBM_ISA
