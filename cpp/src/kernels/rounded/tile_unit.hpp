/// Intel AMX: eight registers of 16 lines each, which multiply as matrices of bytes. The portable
/// version defines what they do.
#pragma once

#include "kernels/rounded/lines.hpp"

namespace trbm::kernels::TRBM_ISA::rounded {

constexpr int kTileHeight = 16;
using Tile = Line[kTileHeight];

#ifdef TRBM_AMX

constexpr bool kHasTiles = true;

/// In assembly, since GCC's intrinsics do not tell the compiler which memory they read.
class TileUnit {
 public:
  TRBM_FUSED TileUnit() {
    struct alignas(64) Shapes {
      std::uint8_t palette[16];
      std::uint16_t bytes[16];
      std::uint8_t rows[16];
    };
    static constexpr Shapes kShapes{
        {1}, {64, 64, 64, 64, 64, 64, 64, 64}, {16, 16, 16, 16, 16, 16, 16, 16}};
    asm volatile("ldtilecfg %0" : : "m"(kShapes));
  }
  TileUnit(const TileUnit&) = delete;
  TileUnit& operator=(const TileUnit&) = delete;
  TRBM_FUSED ~TileUnit() { asm volatile("tilerelease"); }

  template <int kTo>
  TRBM_FUSED void clear() {
    asm volatile("tilezero %%tmm%c0" : : "i"(kTo));
  }
  template <int kTo>
  TRBM_FUSED void load(const Line* from) {
    asm volatile("tileloadd (%0,%1), %%tmm%c2"
                 :
                 : "r"(from), "r"(sizeof(Line)), "i"(kTo),
                   "m"(*reinterpret_cast<const Tile*>(from)));
  }
  template <int kTo>
  TRBM_FUSED void stream(const Line* from) {
    asm volatile("tileloaddt1 (%0,%1), %%tmm%c2"
                 :
                 : "r"(from), "r"(sizeof(Line)), "i"(kTo),
                   "m"(*reinterpret_cast<const Tile*>(from)));
  }
  template <int kFrom>
  TRBM_FUSED void store(Line* to) {
    asm volatile("tilestored %%tmm%c3, (%1,%2)"
                 : "=m"(*reinterpret_cast<Tile*>(to))
                 : "r"(to), "r"(sizeof(Line)), "i"(kFrom));
  }
  template <int kSum, int kX, int kW, bool kSigned>
  TRBM_FUSED void add_product() {
    if constexpr (kSigned) {
      asm volatile("tdpbssd %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(kSum), "i"(kX), "i"(kW));
    } else {
      asm volatile("tdpbsud %%tmm%c2, %%tmm%c1, %%tmm%c0" : : "i"(kSum), "i"(kX), "i"(kW));
    }
  }
};

TRBM_FUSED void spread_bits(Line* out, std::uint64_t bits) {
  _mm512_store_si512(out, _mm512_maskz_set1_epi8(bits, 1));
}

TRBM_FUSED void transpose_tile(Line* out, int out_step, const Line* from) {
  constexpr I32 kLower{0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
  Raw lines[kTileHeight];
  TRBM_UNROLLED
  for (int i = 0; i < kTileHeight; ++i) lines[i] = _mm512_load_si512(from + i);
  TRBM_UNROLLED
  for (int shuffle = 0; shuffle < 4; ++shuffle) {
    Raw next[kTileHeight];
    TRBM_UNROLLED
    for (int i = 0; i < kTileHeight; ++i) {
      next[i] =
          _mm512_permutex2var_epi32(lines[i / 2], (Raw)(kLower + i % 2 * 8), lines[i / 2 + 8]);
    }
    TRBM_UNROLLED
    for (int i = 0; i < kTileHeight; ++i) lines[i] = next[i];
  }
  TRBM_UNROLLED
  for (int i = 0; i < kTileHeight; ++i) _mm512_store_si512(out + i * out_step, lines[i]);
}

#else

#ifdef TRBM_PORTABLE_BYTES
constexpr bool kHasTiles = true;
#else
constexpr bool kHasTiles = false;
#endif

/// Owns the tile registers for its lifetime.
class TileUnit {
 public:
  template <int kTo>
  void clear() {
    __builtin_memset(tiles_[kTo], 0, sizeof(Tile));
  }
  template <int kTo>
  void load(const Line* from) {
    __builtin_memcpy(tiles_[kTo], from, sizeof(Tile));
  }
  /// The same, with a hint that the lines need not stay in the first-level cache.
  template <int kTo>
  void stream(const Line* from) {
    load<kTo>(from);
  }
  template <int kFrom>
  void store(Line* to) {
    __builtin_memcpy(to, tiles_[kFrom], sizeof(Tile));
  }
  /// Each line of x holds 64 signed bytes of a row. Each cell of w holds four of a column.
  template <int kSum, int kX, int kW, bool kSigned>
  void add_product() {
    for (int k = 0; k < kTileHeight; ++k) {
      const Counts w = rounded::load<U16>(tiles_[kW] + k);
      const Cells even = kSigned ? as<I32>(as<I16>(w << 8) >> 8) : as<I32>(w << 8 >> 8);
      const Cells odd = kSigned ? as<I32>(as<I16>(w) >> 8) : as<I32>(w >> 8);
      for (int i = 0; i < kTileHeight; ++i) {
        const Counts x = as<U16>(splat<U32>(tiles_[kX][i].cells[k]));
        Cells sum = rounded::load<I32>(tiles_[kSum] + i);
        sum = dot_pairs(sum, as<I32>(as<I16>(x << 8) >> 8), even);
        rounded::store(tiles_[kSum] + i, dot_pairs(sum, as<I32>(as<I16>(x) >> 8), odd));
      }
    }
  }

 private:
  Tile tiles_[8];
};

/// Expands 64 bits to 64 bytes of 0 or 1.
inline void spread_bits(Line* out, std::uint64_t bits) {
  for (int i = 0; i < 64; ++i) reinterpret_cast<std::uint8_t*>(out)[i] = bits >> i & 1;
}

/// Cell j of line i goes to cell i of line j · out_step.
inline void transpose_tile(Line* out, int out_step, const Line* from) {
  for (int i = 0; i < kTileHeight; ++i) {
    for (int j = 0; j < kTileHeight; ++j) out[j * out_step].cells[i] = from[i].cells[j];
  }
}

#endif

}  // namespace trbm::kernels::TRBM_ISA::rounded
