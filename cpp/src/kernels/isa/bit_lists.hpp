/// From bit masks to lists of the set bits, without a branch per bit.
#pragma once

#include <cstring>

#include "kernels/isa/simd.hpp"

namespace trbm::kernels::TRBM_ISA {

/// The most bits in a list, so that a position fits a byte.
constexpr int kChunk = 256;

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
  /// Appends the set bits of a 16-bit mask whose bit 0 has position `first`.
  TRBM_INLINE static int append(std::uint8_t* list, int count, std::uint32_t mask, int first) {
    constexpr std::uint64_t kEachByte = 0x0101010101010101;
    TRBM_UNROLL
    for (int shift = 0; shift < 16; shift += 8) {
      const std::uint32_t byte = (mask >> shift) & 0xffU;
      const std::uint64_t found = kByteLists.positions[byte] + (first + shift) * kEachByte;
      std::memcpy(list + count, &found, sizeof found);
      count += kByteLists.counts[byte];
    }
    return count;
  }

  /// Lists the set bits of `n_masks` 16-bit masks, which `mask_at(i)` gives.
  template <class F>
  TRBM_INLINE void assign(int n_masks, const F& mask_at) {
    int found = 0;
    for (int i = 0; i < n_masks; ++i) found = append(positions, found, mask_at(i), i * 16);
    count = found;
  }

  std::uint8_t positions[kChunk + 8];
  int count;
};

TRBM_INLINE int count_bits(std::uint32_t mask) {
#if defined(EIGEN_VECTORIZE_AVX2)
  return _mm_popcnt_u32(mask);
#else
  return kByteLists.counts[mask & 0xffU] + kByteLists.counts[mask >> 8];
#endif
}

/// The mask of 16 columns, from `bits_at(j)` for each vector among them.
template <class F>
TRBM_INLINE std::uint32_t mask_of_16(int first, const F& bits_at) {
  std::uint32_t mask = 0;
  TRBM_UNROLL
  for (int j = 0; j < 16; j += kWidth) mask |= bits_at(first + j) << j;
  return mask;
}

}  // namespace trbm::kernels::TRBM_ISA
