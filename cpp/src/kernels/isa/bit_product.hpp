/// Binary rows times a matrix, without a multiplication.
#pragma once

#include "kernels/isa/bit_lists.hpp"
#include "kernels/isa/bundle.hpp"
#include "kernels/isa/product.hpp"

namespace trbm::kernels::TRBM_ISA {

/// The method of Four Russians: for each four bits, a table holds the 16 possible sums of their
/// matrix rows. At 32 KB at most, it stays in the first-level cache, so a row costs one load per
/// four bits.
constexpr int kTableVectors = kWidth == 4 ? 4 : 2;
constexpr int kNibbles = 16;
constexpr int kRowsPerTable = 256;
constexpr int kFarColumns = 2048;  // Wider operands do not stay in cache between calls.

/// A table's entries are in reverse order, so that an index can be masked with and-not (BMI1),
/// which does not overwrite its operand. Their size is a power of two.
template <int kVectors>
using SumTable = Vec[kNibbles][16][kVectors == 3 ? 4 : kVectors];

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
      for (int bits = 0; bits < 16; ++bits) table[nibble][15 - bits][n] = sums[bits];
    }
  }
}

/// Row addresses, computed in advance to keep that work out of the look-up loop.
struct LookUps {
  float* out[kRowsPerTable];
  const float* base[kRowsPerTable];
  const std::uint32_t* x[kRowsPerTable];
  int rows, units;
};

template <int kRows, int kVectors>
TRBM_INLINE void look_up_rows(const SumTable<kVectors>& table, int nibbles, const LookUps& rows,
                              const float* const* from, int first, int word, int column) {
  // Rotating the bits past a fixed mask gives each entry's offset in bytes.
  constexpr int kScale = __builtin_ctz(sizeof table[0][0]);
  std::uint64_t bits[kRows];
  Vec sums[kRows][kVectors];
  TRBM_UNROLL
  for (int r = 0; r < kRows; ++r) {
    const std::uint32_t* words = rows.x[first + r] + word;
    bits[r] = words[0];
    if (nibbles > 8) std::memcpy(&bits[r], words, 8);
    bits[r] = bits[r] << kScale | bits[r] >> (64 - kScale);
    TRBM_UNROLL
    for (int n = 0; n < kVectors; ++n) sums[r][n] = load(from[first + r] + column + n * kWidth);
  }
  const std::uint64_t mask = opaque(std::uint64_t{15} << kScale);
  const char* entries = reinterpret_cast<const char*>(table);
  const char* end = entries + nibbles * sizeof table[0];
  TRBM_KEEP_LOOP  // Unrolled, GCC would finish one row before it starts the next.
      do {
    TRBM_UNROLL
    for (int r = 0; r < kRows; ++r) {
      const Vec* entry = reinterpret_cast<const Vec*>(entries + (~bits[r] & mask));
      bits[r] = bits[r] >> 4 | bits[r] << 60;
      TRBM_UNROLL
      for (int n = 0; n < kVectors; ++n) sums[r][n] = add(sums[r][n], entry[n]);
    }
    entries += sizeof table[0];
  }
  while (entries != end);
  TRBM_UNROLL
  for (int r = 0; r < kRows; ++r) {
    float* to = rows.out[first + r] + column;
    TRBM_UNROLL
    for (int n = 0; n < kVectors; ++n) store(to + n * kWidth, sums[r][n]);
  }
}

template <int kVectors>
EIGEN_DONT_INLINE void look_up_columns(const LookUps& rows, const ConstRows& matrix, int column) {
  // Enough independent sums to keep the adders busy.
  constexpr int kRowsAtOnce = least(8, (kRegisters == 32 ? 12 : 8) / kVectors);
  alignas(64) SumTable<kVectors> table;
  const int count = rows.rows;
  for (int unit = 0; unit < rows.units; unit += 4 * kNibbles) {
    const int nibbles = least(kNibbles, ceil_div(rows.units - unit, 4));
    tabulate_sums<kVectors>(table, matrix, unit, nibbles, column);
    const float* const* from = unit == 0 ? rows.base : rows.out;
    const bool from_memory = matrix.cols > kFarColumns;
    int i = 0;
    for (int fetched = unit; i + kRowsAtOnce <= count; i += kRowsAtOnce) {
      if (from_memory) {  // The hardware cannot prefetch so many rows at once.
        constexpr int kCols = kVectors * kWidth;
        for (int r = i; r < i + kRowsAtOnce; ++r) {
          if (unit == 0) fetch_for_later(rows.base[r] + column + kCols, kCols);
          if (unit + 4 * kNibbles >= rows.units)
            fetch_for_later(rows.out[r] + column + kCols, kCols);
          if (fetched < least(unit + 4 * kNibbles, rows.units)) {
            fetch_for_later(matrix.data + fetched++ * matrix.stride + column + kCols, kCols);
          }
        }
      }
      look_up_rows<kRowsAtOnce, kVectors>(table, nibbles, rows, from, i, unit / 32, column);
    }
    for (; i < count; ++i)
      look_up_rows<1, kVectors>(table, nibbles, rows, from, i, unit / 32, column);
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
  group.dense = false;
  for (const float*& factors : group.x) factors = kOnes.values;
  for (int first = 0; first < out.rows; first += kGroupRows) {
    const int rows = least(kGroupRows, out.rows - first);
    for (int k = 0; k < x.cols; k += kChunk) {
      const int depth = least(kChunk, x.cols - k);
      for (int r = 0; r < rows; ++r) {
        group.out[r] = row(out, first + r);
        group.base[r] = base.data == nullptr ? nullptr : row(base, first + r);
        if (k > 0) group.base[r] = group.out[r];
        Mask mask;
        if (8 * mask.assign_bits(row(x, first + r) + k / 32, depth) < depth) {
          group.lists[r].assign_few(mask, depth);
        } else {
          group.lists[r].assign(mask, depth);
        }
      }
      group.matrix = matrix.data + k * matrix.stride;
      multiply_rows<1>(group, 0, rows, ceil_div(out.cols, kWidth));
    }
  }
}

inline void bit_product(Rows out, ConstRows base, Bits x, ConstRows matrix, bool tabulate) {
  assert(is_product(out, base, x, matrix));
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
