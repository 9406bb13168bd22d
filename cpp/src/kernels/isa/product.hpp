/// One matrix product for dense and sparse rows alike.
///
/// A group of rows lists the columns in which any of them is non-zero and keeps a tile of sums in
/// registers while it walks that list. Dense data gives the usual register-blocked product, and
/// slowly changing sparse data (video, held notes) the same at a fraction of the depth. Rows that
/// share few columns (spikes) go one by one, which is a sum of matrix rows.
#pragma once

#include "kernels/isa/bit_lists.hpp"
#include "kernels/isa/simd.hpp"

namespace trbm::kernels::TRBM_ISA {

constexpr int kGroupRows = kRegisters == 32 ? 8 : 4;
constexpr int kColumnBlock = 1024;
constexpr int kCachedFloats = 96 * 1024;  // Of the matrix, to stay in the second-level cache.

/// The vectors per row of a tile that fits the registers, beside one row of the matrix.
constexpr int tile_vectors(int rows) {
  return rows == 1 ? least(16, kRegisters - 3) : (kRegisters - 1) / (rows + 1);
}

struct Group {
  float* out[kGroupRows];
  const float* base[kGroupRows];  // Null for zero.
  const float* x[kGroupRows];
  const float* matrix;
  std::ptrdiff_t stride;
  BitList lists[kGroupRows];  // Rows that go together share their first row's.
};

template <int kRows, int kVectors>
EIGEN_DONT_INLINE void multiply_tile(const Group& group, int first_row, int column) {
  Vec sums[kRows][kVectors];
  const float* x[kRows];
  TRBM_UNROLL
  for (int r = 0; r < kRows; ++r) {
    x[r] = group.x[first_row + r];
    const float* base = group.base[first_row + r];
    TRBM_UNROLL
    for (int n = 0; n < kVectors; ++n) {
      sums[r][n] = base == nullptr ? splat(0) : load(base + column + n * kWidth);
    }
  }
  const float* matrix = group.matrix + column;
  const std::ptrdiff_t stride = group.stride;
  const std::uint8_t* const end = group.lists[first_row].positions + group.lists[first_row].count;
  for (const std::uint8_t* position = group.lists[first_row].positions; position != end;
       ++position) {
    const std::ptrdiff_t k = *position;
    Vec entries[kVectors];
    TRBM_UNROLL
    for (int n = 0; n < kVectors; ++n) entries[n] = load(matrix + k * stride + n * kWidth);
    TRBM_UNROLL
    for (int r = 0; r < kRows; ++r) {
      const Vec factor = splat(x[r][k]);
      TRBM_UNROLL
      for (int n = 0; n < kVectors; ++n) sums[r][n] = mul_add(factor, entries[n], sums[r][n]);
    }
  }
  TRBM_UNROLL
  for (int r = 0; r < kRows; ++r) {
    float* out = group.out[first_row + r] + column;
    TRBM_UNROLL
    for (int n = 0; n < kVectors; ++n) store(out + n * kWidth, sums[r][n]);
  }
}

template <int kRows, int kVectors = tile_vectors(kRows)>
TRBM_INLINE void multiply_tile_of(int vectors, const Group& group, int first_row, int column) {
  if constexpr (kVectors > 1) {
    if (vectors < kVectors) {
      return multiply_tile_of<kRows, kVectors - 1>(vectors, group, first_row, column);
    }
  }
  multiply_tile<kRows, kVectors>(group, first_row, column);
}

/// Calls `tile(first, count)` for even parts of `total`, of at most kMost.
template <int kMost, class F>
TRBM_INLINE void for_even_parts(int total, const F& tile) {
  if (total <= kMost) return tile(0, total);
  const int parts = ceil_div(total, kMost);
  const int size = total / parts, larger = total % parts;
  for (int part = 0, first = 0; part < parts; ++part) {
    const int count = size + (part < larger ? 1 : 0);
    tile(first, count);
    first += count;
  }
}

template <int kRows = kGroupRows>
void multiply_rows(int rows, const Group& group, int first_row, int vectors) {
  if constexpr (kRows > 1) {
    if (rows < kRows) return multiply_rows<kRows - 1>(rows, group, first_row, vectors);
  }
  if (group.lists[first_row].count == 0 && group.base[first_row] == group.out[first_row]) return;
  for_even_parts<tile_vectors(kRows)>(vectors, [&](int first, int count) {
    multiply_tile_of<kRows>(count, group, first_row, first * kWidth);
  });
}

/// Multiplies `rows` rows of `depth` columns, together or one by one.
inline void multiply_group(Group& group, int rows, int depth, int vectors) {
  Mask masks[kGroupRows];
  int nonzeros = masks[0].assign_nonzeros(group.x[0], depth);
  Mask any = masks[0];
  if (nonzeros < depth) {
    for (int r = 1; r < rows; ++r) {
      nonzeros += masks[r].assign_nonzeros(group.x[r], depth);
      for (int w = 0; w < Mask::kWords; ++w) any.words[w] |= masks[r].words[w];
    }
    // A row on its own loads a vector for each multiplication, which costs about three.
    if (3 * nonzeros < rows * any.count()) {
      for (int r = 0; r < rows; ++r) group.lists[r].assign_few(masks[r], depth);
      for (int r = 0; r < rows; ++r) multiply_rows<1>(1, group, r, vectors);
      return;
    }
  }
  group.lists[0].assign(any, depth);
  multiply_rows(rows, group, 0, vectors);
}

inline void product(Rows out, ConstRows base, ConstRows x, ConstRows matrix) {
  if (out.rows == 0) return;
  Group group;
  group.stride = matrix.stride;
  for (int column = 0; column < out.cols; column += kColumnBlock) {
    const int cols = least(kColumnBlock, out.cols - column);
    const int chunks = ceil_div(x.cols, least(kChunk, kCachedFloats / cols / 16 * 16));
    const int chunk = ceil_div(ceil_div(x.cols, chunks), 16) * 16;
    for (int k = 0; k < x.cols; k += chunk) {
      group.matrix = matrix.data + k * matrix.stride + column;
      for_even_parts<kGroupRows>(out.rows, [&](int first, int rows) {
        for (int r = 0; r < rows; ++r) {
          group.out[r] = row(out, first + r) + column;
          group.x[r] = row(x, first + r) + k;
          group.base[r] = base.data == nullptr ? nullptr : row(base, first + r) + column;
          if (k > 0) group.base[r] = group.out[r];
        }
        multiply_group(group, rows, least(chunk, x.cols - k), ceil_div(cols, kWidth));
      });
    }
  }
}

inline void transpose(Rows out, ConstRows x) {
  // Whole blocks of kPad rows, so that the padding of `out` is zero when it is reused.
  for (int i = 0; i < ceil_div(x.rows, kPad) * kPad; i += kWidth) {
    const float* from[kWidth];
    for (int r = 0; r < kWidth; ++r) from[r] = i + r < x.rows ? row(x, i + r) : nullptr;
    for (int j = 0; j < x.cols; j += kWidth) {
      ei::PacketBlock<Vec, kWidth> block;
      TRBM_UNROLL
      for (int r = 0; r < kWidth; ++r) {
        block.packet[r] = from[r] == nullptr ? splat(0) : load(from[r] + j);
      }
      ei::ptranspose(block);
      TRBM_UNROLL
      for (int r = 0; r < kWidth; ++r) {
        if (j + r < x.cols) store(row(out, j + r) + i, block.packet[r]);
      }
    }
  }
}

}  // namespace trbm::kernels::TRBM_ISA
