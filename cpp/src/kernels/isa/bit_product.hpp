/// Binary rows times a matrix, without a multiplication.
#pragma once

#include "kernels/isa/bit_lists.hpp"
#include "kernels/isa/product.hpp"
#include "kernels/isa/simd.hpp"

namespace trbm::kernels::TRBM_ISA {

/// A table holds, for each four bits of a word, the 16 sums of their matrix rows. At 16 KB it stays
/// in the first-level cache, so a row costs one load per four bits.
constexpr int kTableVectors = 32 / kWidth;
constexpr int kNibbles = 8;
constexpr int kTableUnits = 4 * kNibbles;
constexpr int kRowsPerTable = 256;

template <int kVectors>
using SumTable = Vec[kVectors][kNibbles][16];

template <int kVectors>
TRBM_INLINE void tabulate_sums(SumTable<kVectors>& table, const ConstRows& matrix, int first_unit,
                               int nibbles, int column) {
  for (int nibble = 0; nibble < nibbles; ++nibble) {
    const float* rows[4];
    TRBM_UNROLL
    for (int bit = 0; bit < 4; ++bit) {  // Bits past the last unit are never set.
      rows[bit] =
          matrix.data + least(first_unit + nibble * 4 + bit, matrix.rows - 1) * matrix.stride;
    }
    for (int n = 0; n < kVectors; ++n) {
      Vec sums[16];
      sums[0] = splat(0);
      TRBM_UNROLL
      for (int bit = 0; bit < 4; ++bit) {
        const Vec entry = load(rows[bit] + column + n * kWidth);
        sums[1 << bit] = entry;
        TRBM_UNROLL
        for (int lower = 1; lower < (1 << bit); ++lower) {
          sums[(1 << bit) + lower] = add(sums[lower], entry);
        }
      }
      TRBM_UNROLL
      for (int bits = 0; bits < 16; ++bits) table[n][nibble][bits] = sums[bits];
    }
  }
}

/// Rows with their addresses worked out, since the look-ups leave no time for that.
struct LookUps {
  float* out[kRowsPerTable];
  const float* base[kRowsPerTable];
  const std::uint32_t* x[kRowsPerTable];
  int rows, units;
};

template <int kVectors, int kUsed>
TRBM_INLINE void look_up_word(const SumTable<kVectors>& table, const LookUps& rows,
                              const float* const* from, int word, int column) {
  const int count = rows.rows;
  for (int i = 0; i < count; ++i) {
    const std::uint64_t bits = rows.x[i][word];
    const float* start = from[i] + column;
    Vec sums[kVectors];
    TRBM_UNROLL
    for (int n = 0; n < kVectors; ++n) sums[n] = load(start + n * kWidth);
    TRBM_UNROLL
    for (int nibble = 0; nibble < kUsed; ++nibble) {
      // The entry's offset in bytes, by one shift and one mask.
      constexpr int kScale = kWidth == 16 ? 6 : kWidth == 8 ? 5 : 4;
      const int shift = 4 * nibble - kScale;
      const std::uint64_t offset = (shift < 0 ? bits << -shift : bits >> shift) & (15U << kScale);
      TRBM_UNROLL
      for (int n = 0; n < kVectors; ++n) {
        const char* entries = reinterpret_cast<const char*>(table[n][nibble]);
        sums[n] = add(sums[n], *reinterpret_cast<const Vec*>(entries + offset));
      }
    }
    float* to = rows.out[i] + column;
    TRBM_UNROLL
    for (int n = 0; n < kVectors; ++n) store(to + n * kWidth, sums[n]);
  }
}

template <int kVectors>
EIGEN_DONT_INLINE void look_up_columns(const LookUps& rows, const ConstRows& matrix, int column) {
  alignas(64) SumTable<kVectors> table;
  for (int unit = 0; unit < rows.units; unit += kTableUnits) {
    const float* const* from = unit == 0 ? rows.base : rows.out;
    const auto run = [&]<int kUsed>() {
      tabulate_sums<kVectors>(table, matrix, unit, kUsed, column);
      look_up_word<kVectors, kUsed>(table, rows, from, unit / 32, column);
    };
    if (rows.units - unit > kTableUnits / 2) {
      run.template operator()<kNibbles>();
    } else {
      run.template operator()<kNibbles / 2>();
    }
  }
}

template <int kVectors = kTableVectors>
TRBM_INLINE void look_up_columns_of(int vectors, const LookUps& rows, const ConstRows& matrix,
                                    int column) {
  if constexpr (kVectors > 1) {
    if (vectors < kVectors) return look_up_columns_of<kVectors - 1>(vectors, rows, matrix, column);
  }
  look_up_columns<kVectors>(rows, matrix, column);
}

struct Ones {
  constexpr Ones() {
    for (float& value : values) value = 1;
  }
  float values[kChunk] = {};
};
inline constexpr Ones kOnes;

inline void sum_active_rows(Rows out, ConstRows base, Bits x, ConstRows matrix) {
  Group group;
  group.stride = matrix.stride;
  group.x[0] = kOnes.values;
  for (int i = 0; i < out.rows; ++i) {
    group.out[0] = row(out, i);
    group.base[0] = base.data == nullptr ? nullptr : row(base, i);
    for (int k = 0; k < x.cols; k += kChunk) {
      const int depth = least(kChunk, x.cols - k);
      Mask mask{};
      std::memcpy(mask.words, row(x, i) + k / 32, ceil_div(depth, 32) * sizeof(std::uint32_t));
      group.matrix = matrix.data + k * matrix.stride;
      group.lists[0].assign(mask, depth);
      multiply_rows<1>(1, group, 0, ceil_div(out.cols, kWidth));
      group.base[0] = group.out[0];
    }
  }
}

inline void bit_product(Rows out, ConstRows base, Bits x, ConstRows matrix, bool tabulate) {
  if (!tabulate) return sum_active_rows(out, base, x, matrix);
  for_even_parts<kRowsPerTable>(out.rows, [&](int first_row, int count) {
    LookUps rows;
    rows.rows = count;
    rows.units = x.cols;
    for (int i = 0; i < count; ++i) {
      rows.out[i] = row(out, first_row + i);
      rows.base[i] = base.data == nullptr ? rows.out[i] : row(base, first_row + i);
      rows.x[i] = row(x, first_row + i);
      if (base.data == nullptr) fill_row(rows.out[i], out.cols, [](int) { return splat(0); });
    }
    for_even_parts<kTableVectors>(ceil_div(out.cols, kWidth), [&](int first, int vectors) {
      look_up_columns_of(vectors, rows, matrix, first * kWidth);
    });
  });
}

}  // namespace trbm::kernels::TRBM_ISA
