/// Vectors of random numbers, each a keyed hash of its column.
#pragma once

#include "kernels/isa/simd.hpp"

namespace trbm::kernels::TRBM_ISA {

constexpr float kUniformRange = 2147483648.F;

/// The random numbers of one row and one draw.
class RowRandom {
 public:
  TRBM_INLINE RowRandom(const Draw& draw, int i) {
    std::uint64_t key = draw.keys[i] + (draw.counter + 1) * 0xd1342543de82ef95;
    key = (key ^ (key >> 32)) * 0xbf58476d1ce4e5b9;
    key = (key ^ (key >> 29)) * 0x94d049bb133111eb;
    key ^= key >> 32;
    start_ = ei::padd(ei::pmul(ei::plset<Ints>(0), splat_bits(kColumnStep)),
                      splat_bits(static_cast<std::uint32_t>(key)));
    tweak_ = splat_bits(static_cast<std::uint32_t>(key >> 32));
  }

  /// Uniform in [0, kUniformRange], for columns j to j + kWidth. Small values keep 31 bits of
  /// resolution, so that rare events get their right probability.
  TRBM_INLINE Vec uniform(std::uint32_t j) const {
    Ints x = ei::padd(start_, splat_bits(j * kColumnStep));
    x = ei::pmul(ei::pxor(x, ei::plogical_shift_right<16>(x)), splat_bits(0x85ebca6b));
    x = ei::pmul(ei::pxor(ei::pxor(x, tweak_), ei::plogical_shift_right<13>(x)),
                 splat_bits(0xc2b2ae35));
    return ei::pcast<Ints, Vec>(ei::plogical_shift_right<1>(x));
  }

  /// Less than kUniformRange with probability 1 / (1 + 2^exponent), which spares a division.
  TRBM_INLINE Vec bernoulli_trial(std::uint32_t j, Vec exponent) const {
    const Vec u = uniform(j);
    return mul_add(u, exp2(exponent), u);
  }

  /// Standard normal, by the Box-Muller transform.
  TRBM_INLINE Vec normal(std::uint32_t j) const {
    constexpr float kPi = 3.14159265359F;
    const Vec u = mul_add(uniform(j), splat(1 / kUniformRange), splat(0.5F / kUniformRange));
    const Vec angle =
        mul_add(uniform(j + kSecondStream), splat(kPi / kUniformRange), splat(-kPi / 2));
    return mul(ei::psqrt(mul(splat(-2), log_of_fraction(u))), sine(angle));
  }

 private:
  static constexpr std::uint32_t kColumnStep = 0x9e3779b9;
  static constexpr std::uint32_t kSecondStream = 0x2545f491;  // Past any column.

  /// For normal u in (0, 1]: u = m · 2^e with m near 1, and log m = 2 atanh((m - 1) / (m + 1)).
  TRBM_INLINE static Vec log_of_fraction(Vec u) {
    const Ints bits = ei::preinterpret<Ints>(u);
    const Ints e = ei::parithmetic_shift_right<23>(ei::psub(bits, splat_bits(0x3f3504f3)));
    const Vec m = ei::preinterpret<Vec>(ei::psub(bits, ei::plogical_shift_left<23>(e)));
    const Vec r = ei::pdiv(sub(m, splat(1)), add(m, splat(1)));
    const Vec r2 = mul(r, r);
    Vec p = mul_add(splat(2.F / 7), r2, splat(2.F / 5));
    p = mul_add(mul_add(p, r2, splat(2.F / 3)), r2, splat(2));
    return mul_add(ei::pcast<Ints, Vec>(e), splat(1 / kLog2E), mul(p, r));
  }

  /// For |x| <= pi / 2, by the Taylor series.
  TRBM_INLINE static Vec sine(Vec x) {
    const Vec x2 = mul(x, x);
    Vec p = mul_add(splat(-1.F / 39916800), x2, splat(1.F / 362880));
    p = mul_add(mul_add(p, x2, splat(-1.F / 5040)), x2, splat(1.F / 120));
    return mul(mul_add(mul_add(p, x2, splat(-1.F / 6)), x2, splat(1)), x);
  }

  Ints start_, tweak_;
};

}  // namespace trbm::kernels::TRBM_ISA
