/// Arithmetic on 64 bytes, in as many vectors as that takes, so that every instruction set runs the
/// same loops.
#pragma once

#include "kernels/rounded.hpp"
#include "kernels/rounded/primitives.hpp"

namespace trbm::kernels::TRBM_ISA::rounded {

constexpr int kParts = 64 / kBytes;

template <class V>
struct Wide {
  V parts[kParts];
};
using Floats = Wide<F32>;  // 16 lanes.
using Cells = Wide<I32>;
using Words = Wide<U32>;
using Shorts = Wide<I16>;  // 32 lanes.
using Counts = Wide<U16>;

TRBM_FUSED constexpr int least(int a, int b) { return a < b ? a : b; }
TRBM_FUSED constexpr int ceil_div(int a, int b) { return (a + b - 1) / b; }

template <class T>
TRBM_FUSED T* row(const View<T>& view, int i) {
  return view.data + (view.index != nullptr ? view.index[i] : i) * view.stride;
}

/// Applies f to the vectors of its operands.
template <class F, class... V>
TRBM_FUSED auto each(const F& f, const Wide<V>&... x) {
  Wide<decltype(f(x.parts[0]...))> result;
  TRBM_UNROLLED
  for (int n = 0; n < kParts; ++n) result.parts[n] = f(x.parts[n]...);
  return result;
}

#define TRBM_OPERATOR(op)                                              \
  template <class V>                                                   \
  TRBM_FUSED Wide<V> operator op(const Wide<V>& a, const Wide<V>& b) { \
    return each([](V x, V y) { return x op y; }, a, b);                \
  }
TRBM_OPERATOR(+)
TRBM_OPERATOR(-)
TRBM_OPERATOR(*)
TRBM_OPERATOR(&)
TRBM_OPERATOR(|)
TRBM_OPERATOR(^)

#define TRBM_LIFTED(name)                                 \
  template <class... V>                                   \
  TRBM_FUSED auto name(const Wide<V>&... x) {             \
    return each([](V... v) { return name(v...); }, x...); \
  }
TRBM_LIFTED(dot_pairs)
TRBM_LIFTED(dot_quads)
TRBM_LIFTED(add_saturating)
TRBM_LIFTED(multiply_high)
TRBM_LIFTED(multiply_rounding)
TRBM_LIFTED(larger)
TRBM_LIFTED(smaller)
TRBM_LIFTED(magnitude)
TRBM_LIFTED(halve_and_shift)

template <class V>
TRBM_FUSED Wide<V> operator~(const Wide<V>& a) {
  return each([](V x) { return ~x; }, a);
}
template <class V>
TRBM_FUSED Wide<V> operator<<(const Wide<V>& a, int count) {
  return each([count](V x) { return x << count; }, a);
}
template <class V>
TRBM_FUSED Wide<V> operator>>(const Wide<V>& a, int count) {
  return each([count](V x) { return x >> count; }, a);
}

/// Reinterprets the bits as another type.
template <class To, class V>
TRBM_FUSED Wide<To> as(const Wide<V>& a) {
  return each([](V x) { return (To)x; }, a);
}

template <class V, class T>
TRBM_FUSED Wide<V> splat(T value) {
  return each([value](V /*any*/) -> V { return value - V{}; }, Wide<V>{});
}

template <class V>
TRBM_FUSED Wide<V> load(const void* from) {
  Wide<V> result;
  TRBM_UNROLLED
  for (int n = 0; n < kParts; ++n) {
    V part;
    __builtin_memcpy(&part, static_cast<const char*>(from) + n * kBytes, kBytes);
    result.parts[n] = part;
  }
  return result;
}

template <class V>
TRBM_FUSED void store(void* to, const Wide<V>& x) {
  TRBM_UNROLLED
  for (int n = 0; n < kParts; ++n) {
    const V part = x.parts[n];
    __builtin_memcpy(static_cast<char*>(to) + n * kBytes, &part, kBytes);
  }
}

/// 16 columns of a padded row of `cols`, or zeros past it.
TRBM_FUSED Floats load_within(const float* from, int column, int cols) {
  return column < cols ? load<F32>(from + column) : Floats{};
}

/// Loads the 16 entries of half-line number `half`, and sign-extends them from 16 to 32 bits.
TRBM_FUSED Cells widened(const Line* lines, int half) {
  Cells result;
  TRBM_UNROLLED
  for (int n = 0; n < kParts; ++n) {
    result.parts[n] =
        load_widened(reinterpret_cast<const char*>(lines) + 32 * half + n * kBytes / 2);
  }
  return result;
}

template <class V>
TRBM_FUSED auto narrow(const Wide<V>& first, const Wide<V>& second) {
  const auto part = [&](int n) { return n < kParts ? first.parts[n] : second.parts[n - kParts]; };
  Wide<decltype(narrow(V{}, V{}))> result;
  TRBM_UNROLLED
  for (int n = 0; n < kParts; ++n) result.parts[n] = narrow(part(2 * n), part(2 * n + 1));
  return result;
}

/// Bit i tells whether lane i is not zero.
TRBM_FUSED std::uint32_t nonzero_bits(const Cells& x) {
  std::uint32_t zeros = 0;
  TRBM_UNROLLED
  for (int n = 0; n < kParts; ++n) zeros |= zero_bits(x.parts[n]) << n * kCellLanes;
  return zeros ^ 0xffffU;
}

/// Combines the lanes by f, in an order that differs between instruction sets.
template <class F>
TRBM_FUSED std::int32_t reduce(const Cells& x, const F& f) {
  using Four = std::int32_t __attribute__((vector_size(16)));
  Four fours[4];
  store(fours, x);
  const Four four = f(f(fours[0], fours[1]), f(fours[2], fours[3]));
  return f(f(four[0], four[1]), f(four[2], four[3]));
}
TRBM_FUSED std::int32_t sum_of(const Cells& x) {
  return reduce(x, [](auto a, auto b) { return a + b; });
}

TRBM_FUSED Floats absolute(const Floats& x) { return as<F32>(as<I32>(x) & splat<I32>(0x7fffffff)); }
TRBM_FUSED Floats to_floats(const Cells& x) {
  return each([](I32 v) { return __builtin_convertvector(v, F32); }, x);
}

/// Adding 1.5 · 2^23 to a number below 2^22 leaves the nearest integer in the low bits.
constexpr float kRounder = 12582912.F;
TRBM_FUSED Cells nearest(const Floats& x) {
  const Floats rounder = splat<F32>(kRounder);
  return as<I32>(as<U32>(x + rounder) - as<U32>(rounder));
}

struct LaneTable {
  template <class F>
  constexpr explicit LaneTable(const F& value_of) {
    for (std::uint32_t lane = 0; lane < 16; ++lane) lanes[lane] = value_of(lane);
  }

  alignas(64) std::uint32_t lanes[16] = {};
};

/// Turns a run-time count of at least 1 into a template argument: calls `f.template
/// operator()<min(count, kMost)>()`.
template <int kMost, class F>
TRBM_FUSED void with_constant(int count, const F& f) {
  if constexpr (kMost > 1) {
    if (count < kMost) return with_constant<kMost - 1>(count, f);
  }
  f.template operator()<kMost>();
}

/// list_bits() appends the positions of a word's set bits and returns the new end. It writes this
/// many per iteration, even past that end, so that the loop's branch is predictable.
constexpr int kListedAtOnce = 4;
TRBM_FUSED std::uint16_t* list_bits(std::uint16_t* list, std::uint64_t word, int first) {
  std::uint16_t* end = list + __builtin_popcountll(word);
  do {
    TRBM_UNROLLED
    for (int i = 0; i < kListedAtOnce; ++i) {
      *list++ = static_cast<std::uint16_t>(first + lowest_bit(word));
      asm("" : "+r"(list));  // Or GCC would slowly merge the entries into one store.
      word &= word - 1;
    }
  } while (word != 0);
  return end;
}

/// The destination of one row of a product: `write` stores base + sum, and a null base is zero.
struct Target {
  TRBM_FUSED void write(int column, const Floats& sum) const {
    store(out + column, base != nullptr ? load<F32>(base + column) + sum : sum);
  }

  float* out;
  const float* base;
};

TRBM_FUSED Target target_of(const Rows& out, const ConstRows& base, int i) {
  return {row(out, i), base.data != nullptr ? row(base, i) : nullptr};
}

}  // namespace trbm::kernels::TRBM_ISA::rounded
