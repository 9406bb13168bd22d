/// Binary rows times a matrix, without a multiplication.
#pragma once

#include "kernels/isa/bit_lists.hpp"
#include "kernels/isa/product.hpp"
#include "kernels/isa/simd.hpp"

namespace trbm::kernels::TRBM_ISA {

/// A table holds, for each four bits of a word, the 16 sums of their matrix rows. At 48 columns it
/// takes 24 KB and stays in the first-level cache, so a row costs one load per four bits.
constexpr int kTableVectors = 48 / kWidth;
constexpr int kNibbles = 8;

template <int kVectors>
using SumTable = Vec[kNibbles][16][kVectors];

template <int kVectors>
TRBM_INLINE void tabulate_sums(SumTable<kVectors>& table, const ConstRows& matrix, int first_unit,
                               int column) {
  for (int nibble = 0; nibble < kNibbles; ++nibble) {
    for (int n = 0; n < kVectors; ++n) {
      Vec sums[16];
      sums[0] = splat(0);
      TRBM_UNROLL
      for (int bit = 0; bit < 4; ++bit) {
        const int unit = first_unit + nibble * 4 + bit;
        const Vec entry = unit < matrix.rows
                              ? load(matrix.data + unit * matrix.stride + column + n * kWidth)
                              : splat(0);
        sums[1 << bit] = entry;
        TRBM_UNROLL
        for (int lower = 1; lower < (1 << bit); ++lower) {
          sums[(1 << bit) + lower] = add(sums[lower], entry);
        }
      }
      TRBM_UNROLL
      for (int bits = 0; bits < 16; ++bits) table[nibble][bits][n] = sums[bits];
    }
  }
}

template <int kVectors>
EIGEN_DONT_INLINE void look_up_columns(const Rows out, const ConstRows base, const Bits x,
                                       const ConstRows matrix, int column) {
  alignas(64) SumTable<kVectors> table;
  ConstRows from = base;
  for (int word = 0; word * 32 < x.cols; ++word) {
    tabulate_sums<kVectors>(table, matrix, word * 32, column);
    for (int i = 0; i < out.rows; ++i) {
      const std::uint32_t bits = row(x, i)[word];
      Vec sums[kVectors];
      TRBM_UNROLL
      for (int n = 0; n < kVectors; ++n) {
        sums[n] = from.data == nullptr ? splat(0) : load(row(from, i) + column + n * kWidth);
      }
      TRBM_UNROLL
      for (int nibble = 0; nibble < kNibbles; ++nibble) {
        const Vec* entry = table[nibble][(bits >> (4 * nibble)) & 15U];
        TRBM_UNROLL
        for (int n = 0; n < kVectors; ++n) sums[n] = add(sums[n], entry[n]);
      }
      float* to = row(out, i) + column;
      TRBM_UNROLL
      for (int n = 0; n < kVectors; ++n) store(to + n * kWidth, sums[n]);
    }
    from = {out.data, out.stride, out.rows, out.cols, out.index};
  }
}

template <int kVectors = kTableVectors>
TRBM_INLINE void look_up_columns_of(int vectors, const Rows& out, const ConstRows& base,
                                    const Bits& x, const ConstRows& matrix, int column) {
  if constexpr (kVectors > 1) {
    if (vectors < kVectors) {
      return look_up_columns_of<kVectors - 1>(vectors, out, base, x, matrix, column);
    }
  }
  look_up_columns<kVectors>(out, base, x, matrix, column);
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
      const std::uint32_t* words = row(x, i) + k / 32;
      group.matrix = matrix.data + k * matrix.stride;
      group.list.assign(ceil_div(least(kChunk, x.cols - k), 16),
                        [&](int half) { return (words[half / 2] >> (half % 2 * 16)) & 0xffffU; });
      multiply_rows<1>(1, group, 0, ceil_div(out.cols, kWidth));
      group.base[0] = group.out[0];
    }
  }
}

inline void bit_product(Rows out, ConstRows base, Bits x, ConstRows matrix, bool tabulate) {
  if (!tabulate) return sum_active_rows(out, base, x, matrix);
  for_even_parts<kTableVectors>(ceil_div(out.cols, kWidth), [&](int first, int count) {
    look_up_columns_of(count, out, base, x, matrix, first * kWidth);
  });
}

}  // namespace trbm::kernels::TRBM_ISA
