/// Vectors of random numbers, each a keyed hash of its column.
#pragma once

#include "kernels/isa/exponential.hpp"

namespace trbm::kernels::TRBM_ISA {

constexpr float kUniformRange = 2147483648.F;
/// An offset beyond any column's index, which gives each column a second random number.
constexpr std::uint32_t kSecondStream = 0x2545f491;

/// The random numbers of one row and one draw.
class RowRandom {
 public:
  TRBM_INLINE RowRandom(const Draw& draw, int i) {
    const std::uint64_t key = draw.seed_of_row(i);
    start_ = ei::padd(ei::pmul(ei::plset<Ints>(0), splat_bits(kColumnStep)),
                      splat_bits(static_cast<std::uint32_t>(key)));
    tweak_ = splat_bits(static_cast<std::uint32_t>(key >> 32));
  }

  /// Uniform in [0, kUniformRange]. Small values keep 31 bits of resolution, so that rare events
  /// get their right probability.
  template <int kCount>
  TRBM_INLINE Bundle<Vec, kCount> uniform(Stretch<kCount> at, std::uint32_t stream = 0) const {
    const Ints first = add(start_, splat_bits((stream + at.first) * kColumnStep));
    auto x =
        bundle<kCount>([&](int n) { return add(first, splat_bits(n * kWidth * kColumnStep)); });
    x = mul(exclusive_or(x, shift_right<16>(x)), splat_bits(0x85ebca6b));
    x = mul(exclusive_or(exclusive_or(x, tweak_), shift_right<13>(x)), splat_bits(0xc2b2ae35));
    return to_floats(shift_right<1>(x));
  }

  /// Returns a number that is below kUniformRange with probability 1 / (1 + 2^exponent). Testing u
  /// · (1 + odds) < 1 avoids the sigmoid's division.
  template <int kCount>
  TRBM_INLINE auto bernoulli_trial(Stretch<kCount> at, const Bundle<Vec, kCount>& exponent) const {
    const auto odds = exp2(exponent);
    const auto u = uniform(at);
    return mul_add(u, odds, u);
  }

  /// Standard normal, by the Box-Muller transform.
  template <int kCount>
  TRBM_INLINE auto normal(Stretch<kCount> at) const {
    constexpr float kPi = 3.14159265359F;
    const auto u = mul_add(uniform(at), splat(1 / kUniformRange), splat(0.5F / kUniformRange));
    const auto radius = square_root(mul(splat(-2), log_of_fraction(u)));
    return mul(radius, sine(mul_add(uniform(at, kSecondStream), splat(kPi / kUniformRange),
                                    splat(-kPi / 2))));
  }

 private:
  static constexpr std::uint32_t kColumnStep = 0x9e3779b9;

  /// The logarithm of u in (0, 1], which must not be denormal. Write u = m · 2^e with m near 1, and
  /// log m = 2 atanh((m - 1) / (m + 1)).
  template <class T>
  TRBM_INLINE static T log_of_fraction(const T& u) {
    const auto e = shift_right_signed<23>(sub(as_ints(u), splat_bits(0x3f3504f3)));
    const T m = as_floats(sub(as_ints(u), shift_left<23>(e)));
    const T r = divide(sub(m, splat(1)), add(m, splat(1)));
    const T r2 = mul(r, r);
    T p = mul_add(splat(2.F / 7), r2, splat(2.F / 5));
    p = mul_add(mul_add(p, r2, splat(2.F / 3)), r2, splat(2));
    return mul_add(to_floats(e), splat(1 / kLog2E), mul(p, r));
  }

  /// For |x| <= pi / 2, by the Taylor series.
  template <class T>
  TRBM_INLINE static T sine(const T& x) {
    const T x2 = mul(x, x);
    T p = mul_add(splat(-1.F / 39916800), x2, splat(1.F / 362880));
    p = mul_add(mul_add(p, x2, splat(-1.F / 5040)), x2, splat(1.F / 120));
    return mul(mul_add(mul_add(p, x2, splat(-1.F / 6)), x2, splat(1)), x);
  }

  Ints start_, tweak_;
};

}  // namespace trbm::kernels::TRBM_ISA
