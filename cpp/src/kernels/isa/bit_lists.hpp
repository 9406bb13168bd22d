/// From rows to bit masks to lists of the set bits, without a branch per bit.
#pragma once

#include <cstring>

#include "kernels/isa/simd.hpp"

namespace trbm::kernels::TRBM_ISA {

/// The most bits in a list, so that a position fits a byte.
constexpr int kChunk = 256;

/// Bit j tells whether x[j] is not zero, for kCount columns.
template <int kCount>
TRBM_INLINE std::uint64_t nonzero_mask(const float* x) {
#if defined(EIGEN_VECTORIZE_AVX2) && !defined(EIGEN_VECTORIZE_AVX512)
  if constexpr (kCount == 32) {
    // Saturation keeps an entry's bits from becoming zero as they shrink to a byte.
    const auto at = [x](int n) { return _mm256_castps_si256(load(x + n * kWidth)); };
    __m256i bytes =
        _mm256_packs_epi16(_mm256_packs_epi32(at(0), at(1)), _mm256_packs_epi32(at(2), at(3)));
    bytes = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
    return ~static_cast<std::uint32_t>(
        _mm256_movemask_epi8(_mm256_cmpeq_epi8(bytes, _mm256_setzero_si256())));
  }
#endif
  std::uint64_t mask = 0;
  TRBM_UNROLL
  for (int j = 0; j < kCount; j += kWidth) mask |= std::uint64_t{nonzero_bits(load(x + j))} << j;
  return mask;
}

struct Mask {
  static constexpr int kWords = kChunk / 64;

  /// Marks the non-zero entries of a padded row, and counts them.
  TRBM_INLINE int assign_nonzeros(const float* x, int cols) {
    TRBM_UNROLL
    for (int w = 0; w < kWords; ++w) {
      std::uint64_t word = 0;
      TRBM_UNROLL
      for (int j = 0; j < 64; j += 32) {
        const int first = w * 64 + j;
        if (first + kPad < cols) {
          word |= nonzero_mask<32>(x + first) << j;
        } else if (first < cols) {
          word |= nonzero_mask<kPad>(x + first) << j;
        }
      }
      words[w] = word;
    }
    return count();
  }

  /// The same for a row of bits.
  TRBM_INLINE int assign_bits(const std::uint32_t* x, int cols) {
    TRBM_UNROLL
    for (int w = 0; w < kWords; ++w, x += 2) {
      words[w] = w * 64 < cols ? x[0] : 0;
      if (w * 64 + 32 < cols) words[w] |= std::uint64_t{x[1]} << 32U;
    }
    return count();
  }

  TRBM_INLINE Mask operator|(const Mask& other) const {
    Mask either;
    for (int w = 0; w < kWords; ++w) either.words[w] = words[w] | other.words[w];
    return either;
  }

  TRBM_INLINE int count() const {
    int total = 0;
    for (const std::uint64_t word : words) total += __builtin_popcountll(word);
    return total;
  }

  std::uint64_t words[kWords];
};

struct ByteLists {
  constexpr ByteLists() {
    for (unsigned byte = 0; byte < 256; ++byte) {
      for (std::uint64_t bit = 0; bit < 8; ++bit) {
        if (((byte >> bit) & 1U) != 0) positions[byte] |= bit << (8 * counts[byte]++);
      }
    }
  }

  std::uint64_t positions[256] = {};
  std::uint8_t counts[256] = {};
};
inline constexpr ByteLists kByteLists;

struct BitList {
  /// After `assign`, this many zeros follow the list, so that a reader may look ahead.
  static constexpr int kAhead = 8;

  /// Lists the set bits among the first `size`, a byte of the mask at a time.
  TRBM_INLINE void assign(const Mask& mask, int size) {
    constexpr std::uint64_t kEachByte = 0x0101010101010101;
    int found = 0;
    for (int first = 0; first < size; first += 8) {
      const auto byte = static_cast<std::uint8_t>(mask.words[first / 64] >> (first % 64));
      const std::uint64_t eight = kByteLists.positions[byte] + first * kEachByte;
      std::memcpy(positions + found, &eight, sizeof eight);
      found += kByteLists.counts[byte];
    }
    std::memset(positions + found, 0, kAhead);
    count = found;
  }

  /// The same, but faster where few bits are set. It extracts several bits per iteration, even past
  /// the last set one, so that the loop's branch is predictable.
  TRBM_INLINE void assign_few(const Mask& mask, int size) {
    constexpr int kAtOnce = 6;
    constexpr std::uint64_t kLastBit = std::uint64_t{1} << 63U;
    int found = 0;
    for (int first = 0; first < size; first += 64) {
      std::uint64_t word = mask.words[first / 64];
      std::uint8_t* next = positions + found;
      found += __builtin_popcountll(word);
      do {
        TRBM_UNROLL
        for (int i = 0; i < kAtOnce; ++i) {
          *next++ = static_cast<std::uint8_t>(first + __builtin_ctzll(word | kLastBit));
          word &= word - 1;
        }
      } while (word != 0);
    }
    count = found;
  }

  std::uint8_t positions[kChunk + kAhead];
  int count;
};

}  // namespace trbm::kernels::TRBM_ISA
