/// The operations that differ between instruction sets. Each function's `#else` branch is its
/// portable definition. TRBM_PORTABLE_BYTES selects those branches, with vectors of that size.
///
/// Code in this folder calls no inline function from outside it, not even View's members or
/// std::min: the linker could pick this copy for processors that cannot run it.
#pragma once

#include <cstdint>

#if defined(TRBM_PORTABLE_BYTES)
#define TRBM_BYTES TRBM_PORTABLE_BYTES
#elif defined(__AVX512BW__)
#include <immintrin.h>
#define TRBM_X86_512
#define TRBM_X86(name) _mm512_##name
#define TRBM_BYTES 64
#elif defined(__AVX2__)
#include <immintrin.h>
#define TRBM_X86_256
#define TRBM_X86(name) _mm256_##name
#define TRBM_BYTES 32
#elif defined(__SSE2__)
#include <immintrin.h>
#define TRBM_X86_128
#define TRBM_X86(name) _mm_##name
#define TRBM_BYTES 16
#elif defined(__aarch64__)
#include <arm_neon.h>
#define TRBM_NEON
#define TRBM_BYTES 16
#else
#define TRBM_BYTES 16
#endif

#pragma GCC diagnostic ignored "-Wpsabi"
#define TRBM_UNROLLED _Pragma("GCC unroll 16")
#define TRBM_UNROLLED_TWICE _Pragma("GCC unroll 2")
#ifdef __OPTIMIZE__
#define TRBM_FUSED inline __attribute__((always_inline))
#else
#define TRBM_FUSED inline
#endif

namespace trbm::kernels::TRBM_ISA::rounded {

constexpr int kBytes = TRBM_BYTES;
#if TRBM_BYTES == 64 || defined(TRBM_NEON)
constexpr int kRegisters = 32;
#else
constexpr int kRegisters = 16;
#endif

using F32 = float __attribute__((vector_size(kBytes)));
using I32 = std::int32_t __attribute__((vector_size(kBytes)));
using U32 = std::uint32_t __attribute__((vector_size(kBytes)));
using I16 = std::int16_t __attribute__((vector_size(kBytes)));
using U16 = std::uint16_t __attribute__((vector_size(kBytes)));
using Raw = long long __attribute__((vector_size(kBytes)));
constexpr int kCellLanes = kBytes / 4, kShortLanes = kBytes / 2;

/// Loads a vector that repeats an eight-byte pattern. When registers are scarce, GCC would
/// otherwise rebuild such a constant at every use.
template <std::uint64_t kPattern>
TRBM_FUSED Raw in_memory() {
  static constexpr Raw kValue = Raw{} + static_cast<long long>(kPattern);
  const Raw* place = &kValue;
  if (kRegisters < 32) asm("" : "+r"(place));
  return *place;
}

/// sum + the dot product of each cell's two signed halves.
TRBM_FUSED I32 dot_pairs(I32 sum, I32 x, I32 w) {
#if defined(TRBM_X86_512) && defined(__AVX512VNNI__)
  return (I32)_mm512_dpwssd_epi32((Raw)sum, (Raw)x, (Raw)w);
#elif defined(TRBM_X86_256) && defined(__AVXVNNI__)
  return (I32)_mm256_dpwssd_avx_epi32((Raw)sum, (Raw)x, (Raw)w);
#elif defined(TRBM_X86)
  return sum + (I32)TRBM_X86(madd_epi16)((Raw)x, (Raw)w);
#elif defined(TRBM_NEON)
  return vmlal_s16(vmlal_s16(sum, vmovn_s32(x), vmovn_s32(w)), vshrn_n_s32(x, 16),
                   vshrn_n_s32(w, 16));
#else
  const auto low = [](I32 cell) { return (I32)((U32)cell << 16) >> 16; };
  return sum + low(x) * low(w) + (x >> 16) * (w >> 16);
#endif
}

/// The same for four bytes: those of x from 0 to 127, and those of w from -127 to 127.
TRBM_FUSED I32 dot_quads(I32 sum, I32 x, I32 w) {
#if defined(TRBM_X86_512) && defined(__AVX512VNNI__)
  return (I32)_mm512_dpbusd_epi32((Raw)sum, (Raw)x, (Raw)w);
#elif defined(TRBM_X86_256) && defined(__AVXVNNI__)
  return (I32)_mm256_dpbusd_avx_epi32((Raw)sum, (Raw)x, (Raw)w);
#elif defined(TRBM_X86_512) || defined(TRBM_X86_256)
  return dot_pairs(sum, (I32)TRBM_X86(maddubs_epi16)((Raw)x, (Raw)w), (I32)(I16{} + 1));
#elif defined(TRBM_NEON)
  const int16x8_t even = vmull_s8(vmovn_s16((I16)x), vmovn_s16((I16)w));
  return vpadalq_s16(sum, vmlal_s8(even, vshrn_n_s16((I16)x, 8), vshrn_n_s16((I16)w, 8)));
#else
  sum = dot_pairs(sum, (I32)((I16)x & 255), (I32)((I16)((U16)w << 8) >> 8));
  return dot_pairs(sum, (I32)((I16)x >> 8), (I32)((I16)w >> 8));
#endif
}

TRBM_FUSED I16 add_saturating(I16 a, I16 b) {
#if defined(TRBM_X86)
  return (I16)TRBM_X86(adds_epi16)((Raw)a, (Raw)b);
#elif defined(TRBM_NEON)
  return vqaddq_s16(a, b);
#else
  for (int i = 0; i < kShortLanes; ++i) {
    const int sum = a[i] + b[i];
    a[i] = static_cast<std::int16_t>(sum > 32767 ? 32767 : (sum < -32768 ? -32768 : sum));
  }
  return a;
#endif
}

/// a · b / 2^16, rounded down.
TRBM_FUSED U16 multiply_high(U16 a, U16 b) {
#if defined(TRBM_X86)
  return (U16)TRBM_X86(mulhi_epu16)((Raw)a, (Raw)b);
#elif defined(TRBM_NEON)
  return vuzp2q_u16((U16)vmull_u16(vget_low_u16(a), vget_low_u16(b)), (U16)vmull_high_u16(a, b));
#else
  for (int i = 0; i < kShortLanes; ++i) {
    a[i] = static_cast<std::uint16_t>(std::uint32_t{a[i]} * b[i] >> 16);
  }
  return a;
#endif
}

/// a · b / 2^15, to the nearest, for b >= 0.
TRBM_FUSED I16 multiply_rounding(I16 a, I16 b) {
#if defined(TRBM_X86_512) || defined(TRBM_X86_256)
  return (I16)TRBM_X86(mulhrs_epi16)((Raw)a, (Raw)b);
#elif defined(TRBM_X86_128)
  return (I16)(((U16)_mm_mulhi_epi16((Raw)a, (Raw)b) << 1) + ((((U16)a * (U16)b >> 14) + 1) >> 1));
#elif defined(TRBM_NEON)
  return vqrdmulhq_s16(a, b);
#else
  for (int i = 0; i < kShortLanes; ++i) {
    a[i] = static_cast<std::int16_t>((a[i] * b[i] + (1 << 14)) >> 15);
  }
  return a;
#endif
}

/// Returns b if either is NaN, as x86's maxps does.
TRBM_FUSED F32 larger(F32 a, F32 b) {
#if defined(TRBM_X86)
  return TRBM_X86(max_ps)(a, b);
#else
  return a > b ? a : b;
#endif
}
TRBM_FUSED F32 smaller(F32 a, F32 b) {
#if defined(TRBM_X86)
  return TRBM_X86(min_ps)(a, b);
#else
  return a < b ? a : b;
#endif
}
TRBM_FUSED I32 larger(I32 a, I32 b) { return a > b ? a : b; }
TRBM_FUSED I32 smaller(I32 a, I32 b) { return a < b ? a : b; }

TRBM_FUSED U16 magnitude(I16 a) {
#if defined(TRBM_X86_512) || defined(TRBM_X86_256)
  return (U16)TRBM_X86(abs_epi16)((Raw)a);
#else
  return ((U16)a ^ (U16)(a >> 15)) - (U16)(a >> 15);
#endif
}

/// a / 2^(count + 1), rounded down, for a count from 0 to 512.
TRBM_FUSED U16 halve_and_shift(U16 a, U16 count) {
#if defined(TRBM_X86_512)
  return (U16)_mm512_srlv_epi16((Raw)(a >> 1), (Raw)count);
#elif defined(TRBM_X86_256)
  // Each byte of 2^(15 - count) is looked up. Past 15, saturation sets an index's high bit.
  constexpr long long kPowers = 0x0102040810204080;
  constexpr long long kTwice = 0x0303020201010000, kUpper = 0x0707060605050404;
  const Raw bytes = _mm256_shuffle_epi8(_mm256_packus_epi16((Raw)count, (Raw)count),
                                        Raw{kTwice, kUpper, kTwice, kUpper});
  const Raw places = _mm256_adds_epu8(bytes, in_memory<0x7870787078707870>());
  return multiply_high(a, (U16)_mm256_shuffle_epi8(Raw{0, kPowers, 0, kPowers}, places));
#elif defined(TRBM_NEON)
  return vshlq_u16(a >> 1, -(I16)vminq_u16(count, vdupq_n_u16(16)));
#else
  a = (a >> 1) & (U16)(count >> 4 == 0);
  for (std::uint16_t bit = 1; bit < 16; bit *= 2) a = (count & bit) != 0 ? a >> bit : a;
  return a;
#endif
}

/// Concatenates two vectors and narrows their lanes to 16 bits, which they must fit.
TRBM_FUSED I16 narrow(I32 first, I32 second) {
#if defined(TRBM_X86_512)
  return (I16)_mm512_permutexvar_epi64(Raw{0, 2, 4, 6, 1, 3, 5, 7},
                                       _mm512_packs_epi32((Raw)first, (Raw)second));
#elif defined(TRBM_X86_256)
  return (I16)_mm256_permute4x64_epi64(_mm256_packs_epi32((Raw)first, (Raw)second), 0xd8);
#elif defined(TRBM_X86_128)
  return (I16)_mm_packs_epi32((Raw)first, (Raw)second);
#elif defined(TRBM_NEON)
  return vuzp1q_s16((I16)first, (I16)second);
#else
  I16 both{};
  for (int i = 0; i < kCellLanes; ++i) {
    both[i] = static_cast<std::int16_t>(first[i]);
    both[kCellLanes + i] = static_cast<std::int16_t>(second[i]);
  }
  return both;
#endif
}

/// The same from 16 bits to signed bytes.
TRBM_FUSED I32 narrow(I16 first, I16 second) {
#if defined(TRBM_X86_512)
  return (I32)_mm512_permutexvar_epi64(Raw{0, 2, 4, 6, 1, 3, 5, 7},
                                       _mm512_packs_epi16((Raw)first, (Raw)second));
#elif defined(TRBM_X86_256)
  return (I32)_mm256_permute4x64_epi64(_mm256_packs_epi16((Raw)first, (Raw)second), 0xd8);
#elif defined(TRBM_X86_128)
  return (I32)_mm_packs_epi16((Raw)first, (Raw)second);
#elif defined(TRBM_NEON)
  return (I32)vuzp1q_s8((int8x16_t)first, (int8x16_t)second);
#else
  using I8 = std::int8_t __attribute__((vector_size(kBytes)));
  I8 both{};
  for (int i = 0; i < kShortLanes; ++i) {
    both[i] = static_cast<std::int8_t>(first[i]);
    both[kShortLanes + i] = static_cast<std::int8_t>(second[i]);
  }
  return (I32)both;
#endif
}

/// Loads half a vector of 16-bit entries, and sign-extends them to 32 bits.
TRBM_FUSED I32 load_widened(const void* from) {
  using Half = std::int16_t __attribute__((vector_size(kBytes / 2)));
  Half half;
  __builtin_memcpy(&half, from, sizeof half);
#if defined(TRBM_X86_512)
  return (I32)_mm512_cvtepi16_epi32((__m256i)half);
#elif defined(TRBM_X86_256)
  return (I32)_mm256_cvtepi16_epi32((__m128i)half);
#elif defined(TRBM_NEON)
  return vmovl_s16(half);
#else
  return __builtin_convertvector(half, I32);
#endif
}

/// Bit i tells whether lane i of 32 is negative.
TRBM_FUSED std::uint32_t sign_bits(const I16 (&parts)[32 / kShortLanes]) {
#if defined(TRBM_X86_512)
  return _mm512_movepi16_mask((Raw)parts[0]);
#elif defined(TRBM_X86_256)
  return _mm256_movemask_epi8((Raw)narrow(parts[0], parts[1]));
#elif defined(TRBM_X86_128)
  const auto sixteen = [&](int n) -> std::uint32_t {
    return _mm_movemask_epi8((Raw)narrow(parts[n], parts[n + 1]));
  };
  return sixteen(0) | sixteen(2) << 16;
#elif defined(TRBM_NEON)
  const auto eight = [&](int n) -> std::uint32_t {
    return vaddvq_u16((U16)(parts[n] >> 15) & U16{1, 2, 4, 8, 16, 32, 64, 128});
  };
  return eight(0) | eight(1) << 8 | eight(2) << 16 | eight(3) << 24;
#else
  std::uint32_t bits = 0;
  for (int i = 0; i < 32; ++i) bits |= (parts[i / kShortLanes][i % kShortLanes] < 0 ? 1U : 0U) << i;
  return bits;
#endif
}

TRBM_FUSED bool any_equal(const I16 (&parts)[32 / kShortLanes], I16 other) {
#if defined(TRBM_X86_512)
  return _mm512_cmpeq_epi16_mask((Raw)parts[0], (Raw)other) != 0;
#else
  I16 equal = parts[0] == other;
  for (int n = 1; n < 32 / kShortLanes; ++n) equal |= parts[n] == other;
#if defined(TRBM_X86)
  return TRBM_X86(movemask_epi8)((Raw)equal) != 0;
#elif defined(TRBM_NEON)
  return vmaxvq_u16((U16)equal) != 0;
#else
  for (int i = 1; i < kShortLanes; ++i) equal[0] = equal[0] != 0 ? equal[0] : equal[i];
  return equal[0] != 0;
#endif
#endif
}

/// The place of the lowest set bit; anything if there is none.
TRBM_FUSED int lowest_bit(std::uint64_t word) {
#if defined(TRBM_X86) && defined(__BMI__)
  return static_cast<int>(_tzcnt_u64(word));
#else
  return __builtin_ctzll(word | std::uint64_t{1} << 63);
#endif
}

/// Bit i tells whether lane i is zero.
TRBM_FUSED std::uint32_t zero_bits(I32 a) {
#if defined(TRBM_X86_512)
  return _mm512_testn_epi32_mask((Raw)a, (Raw)a);
#elif defined(TRBM_X86)
  return TRBM_X86(movemask_ps)((F32)(a == 0));
#elif defined(TRBM_NEON)
  return vaddvq_u32((U32)(a == 0) & U32{1, 2, 4, 8});
#else
  std::uint32_t bits = 0;
  for (int i = 0; i < kCellLanes; ++i) bits |= (a[i] == 0 ? 1U : 0U) << i;
  return bits;
#endif
}

}  // namespace trbm::kernels::TRBM_ISA::rounded
