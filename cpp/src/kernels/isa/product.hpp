/// One matrix product for dense and sparse rows alike.
///
/// For a group of rows, it lists the columns in which any row is non-zero, and walks that list with
/// a tile of sums in registers. For dense data that is the usual register-blocked product. Slowly
/// changing sparse data (video, held notes) gets the same with a much shorter inner dimension. Rows
/// that share few columns (spikes) are multiplied one by one, each as a weighted sum of matrix
/// rows.
#pragma once

#include "kernels/isa/bit_lists.hpp"
#include "kernels/isa/bundle.hpp"

namespace trbm::kernels::TRBM_ISA {

constexpr int kGroupRows = kRegisters == 32 ? 8 : 4, kFewestTogether = 4;
constexpr int kColumnBlock = 1024;
constexpr int kCachedFloats = 96 * 1024;  // Of the matrix, to stay in the second-level cache.

/// With 16 registers a tile is so narrow that its rows need software prefetching.
constexpr bool kPrefetches = kRegisters == 16;

TRBM_INLINE void prefetch(const float* from, int vectors) {
  __builtin_prefetch(from);
  if (vectors * kWidth > kPad) __builtin_prefetch(from + kPad);
}

/// The vectors per row of a tile that fits the registers, beside one row of the matrix.
constexpr int tile_vectors(int rows) {
  return rows == 1 ? least(16, kRegisters - 2) : (kRegisters - 1) / (rows + 1);
}

alignas(64) inline constexpr float kZeros[2 * 16 * kWidth] = {};

struct Group {
  float* out[kGroupRows];
  const float* base[kGroupRows];  // Null for zero.
  const float* x[kGroupRows];
  const float* matrix;
  std::ptrdiff_t stride;
  bool dense;                 // If so, all columns are visited and the list is not stored.
  BitList lists[kGroupRows];  // Rows that are multiplied together use the first one's list.
};

template <int kRows, int kVectors>
TRBM_INLINE void multiply_tile(const Group& group, int first_row, int column) {
  Vec sums[kRows][kVectors];
  const float* x[kRows];
  TRBM_UNROLL
  for (int r = 0; r < kRows; ++r) {
    x[r] = group.x[first_row + r];
    const float* base = group.base[first_row + r];
    base = opaque(base == nullptr ? kZeros : base + column);
    TRBM_UNROLL
    for (int n = 0; n < kVectors; ++n) sums[r][n] = load(base + n * kWidth);
    if constexpr (kPrefetches && kRows > 1) prefetch(base + kVectors * kWidth, kVectors);
  }
  const auto add_row = [&](std::ptrdiff_t k, const float* from) TRBM_INLINED {
    Vec entries[kVectors];
    TRBM_UNROLL
    for (int r = 0; r < kRows; ++r) {
      const Vec factor = splat(x[r][k]);
      TRBM_UNROLL
      for (int n = 0; n < kVectors; ++n) {
        if (r == 0) entries[n] = load(from + n * kWidth);
        sums[r][n] = mul_add(factor, entries[n], sums[r][n]);
      }
    }
  };
  const float* matrix = opaque(group.matrix + column);
  const std::ptrdiff_t stride = group.stride;
  const BitList& list = group.lists[first_row];
  const std::ptrdiff_t count = list.count;
  if (group.dense) {
    for (std::ptrdiff_t k = 0; k < count; ++k, matrix = opaque(matrix + stride)) {
      if constexpr (kPrefetches && kRows > 1) prefetch(matrix + BitList::kAhead * stride, kVectors);
      add_row(k, matrix);
    }
  } else {
    for (const std::uint8_t* k = list.positions; k != list.positions + count; ++k) {
      if constexpr (kPrefetches && kRows > 1)
        prefetch(matrix + k[BitList::kAhead] * stride, kVectors);
      add_row(*k, opaque(matrix + *k * stride));
    }
  }
  TRBM_UNROLL
  for (int r = 0; r < kRows; ++r) {
    float* out = opaque(group.out[first_row + r] + column);
    TRBM_UNROLL
    for (int n = 0; n < kVectors; ++n) store(out + n * kWidth, sums[r][n]);
  }
}

/// `tiles` tiles side by side, for each kRows of `rows` rows from `first` on.
template <int kRows, int kVectors>
EIGEN_DONT_INLINE void multiply_tiles(const Group& group, int first, int rows, int column,
                                      int tiles) {
  for (int r = first; r < first + (kRows > 1 ? 1 : rows); ++r) {
    if (group.lists[r].count == 0 && group.base[r] == group.out[r]) continue;
    for (int tile = 0; tile < tiles; ++tile) {
      multiply_tile<kRows, kVectors>(group, r, column + tile * kVectors * kWidth);
    }
  }
}

template <int kRows, int kVectors = tile_vectors(kRows)>
TRBM_INLINE void multiply_tiles_of(int vectors, const Group& group, int first, int rows, int column,
                                   int tiles) {
  if constexpr (kVectors > 1) {
    if (vectors < kVectors) {
      return multiply_tiles_of<kRows, kVectors - 1>(vectors, group, first, rows, column, tiles);
    }
  }
  if (tiles > 0) multiply_tiles<kRows, kVectors>(group, first, rows, column, tiles);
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

/// Cuts the columns into even tiles of kRows rows.
template <int kRows>
TRBM_INLINE void multiply_rows(const Group& group, int first, int rows, int vectors) {
  const int tiles = ceil_div(vectors, tile_vectors(kRows));
  const int size = ceil_div(vectors, tiles), narrower = tiles * size - vectors;
  multiply_tiles_of<kRows>(size, group, first, rows, 0, tiles - narrower);
  if (narrower == 0) return;
  multiply_tiles_of<kRows>(size - 1, group, first, rows, (tiles - narrower) * size * kWidth,
                           narrower);
}

template <int kRows = kGroupRows>
void multiply_together(const Group& group, int first, int rows, int vectors) {
  if constexpr (kRows > 1) {
    if (rows < kRows) return multiply_together<kRows - 1>(group, first, rows, vectors);
  }
  multiply_rows<kRows>(group, first, rows, vectors);
}

/// Multiplies rows together, visiting the columns that `any` marks.
inline void multiply_marked(Group& group, int first, int rows, const Mask& any, int depth,
                            int vectors) {
  // Walking a list costs about as much as an eighth more columns.
  group.dense = 8 * any.count() > 7 * depth;
  group.lists[first].count = depth;
  if (!group.dense) group.lists[first].assign(any, depth);
  multiply_together(group, first, rows, vectors);
}

/// Multiplies `rows` rows of `depth` columns: together, in two halves or one by one.
inline void multiply_group(Group& group, int rows, int depth, int vectors) {
  Mask masks[kGroupRows];
  int nonzeros = masks[0].assign_nonzeros(group.x[0], depth);
  if (nonzeros == depth) return multiply_marked(group, 0, rows, masks[0], depth, vectors);

  const int half = least(rows, kFewestTogether);
  Mask lower = masks[0], upper{};
  for (int r = 1; r < rows; ++r) {
    nonzeros += masks[r].assign_nonzeros(group.x[r], depth);
    if (r < half) {
      lower = lower | masks[r];
    } else {
      upper = upper | masks[r];
    }
  }
  // Estimated costs. A smaller group needs more loads per multiplication, hence the weights 8, 9
  // and 24 for the whole group, its halves and single rows.
  const int together = 8 * rows * (lower | upper).count();
  const int in_halves = 9 * (half * lower.count() + (rows - half) * upper.count());
  if (24 * nonzeros < least(together, in_halves)) {
    for (int r = 0; r < rows; ++r) group.lists[r].assign_few(masks[r], depth);
    group.dense = false;
    multiply_rows<1>(group, 0, rows, vectors);
  } else if (in_halves < together) {
    multiply_marked(group, 0, half, lower, depth, vectors);
    multiply_marked(group, half, rows - half, upper, depth, vectors);
  } else {
    multiply_marked(group, 0, rows, lower | upper, depth, vectors);
  }
}

/// Calls `group(first, rows)` for consecutive groups of kGroupRows rows. If the last would have
/// fewer than half of that, the last two share their rows evenly.
template <class F>
TRBM_INLINE void for_groups(int total, const F& group) {
  for (int first = 0, rows = 0; first < total; first += rows) {
    const int left = total - first;
    rows =
        left > kGroupRows && left < 3 * kGroupRows / 2 ? left - left / 2 : least(left, kGroupRows);
    group(first, rows);
  }
}

inline void product(Rows out, ConstRows base, ConstRows x, ConstRows matrix) {
  assert(is_product(out, base, x, matrix));
  if (out.rows == 0) return;
  Group group;
  group.stride = matrix.stride;
  for (int column = 0; column < out.cols; column += kColumnBlock) {
    const int cols = least(kColumnBlock, out.cols - column);
    const int chunks = ceil_div(x.cols, least(kChunk, kCachedFloats / cols / 16 * 16));
    const int chunk = ceil_div(ceil_div(x.cols, chunks), 16) * 16;
    for (int k = 0; k < x.cols; k += chunk) {
      group.matrix = matrix.data + k * matrix.stride + column;
      for_groups(out.rows, [&](int first, int rows) {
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
  assert(out.rows == x.cols && out.cols == x.rows);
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
