/// Products on Intel AMX. Entries of 16 bits are split into two bytes, whose products are put
/// together again exactly.
///
/// For each 16 columns and kTileDepth rows, a matrix has a tile of low bytes and then one of high
/// bytes, or a single tile of quads. The other operand has a line of kTileDepth bytes for each row,
/// or for pairs two: its low kLowBits, and the rest.
#pragma once

#include "kernels/rounded/tile_unit.hpp"

namespace trbm::kernels::TRBM_ISA::rounded {

constexpr int kLowBits = 7;
constexpr int kGroupLines = 2 * kTileHeight;
/// A larger matrix is rarely still in the second-level cache from its last product.
constexpr int kMostCachedLines = 4096;

TRBM_FUSED bool is_tiled(const Packed& matrix) {
  assert(kHasTiles || !matrix.tiled);
  return kHasTiles && matrix.tiled;
}

/// The left operand of a tiled product: groups of kGroupLines lines, each in two tiles. Offsets
/// count lines.
struct TiledRows {
  const Line* lines;
  std::ptrdiff_t second;  ///< The offset from a group's first tile to its second.
  std::ptrdiff_t deeper;  ///< The offset to the same rows' next kTileDepth entries.
  std::ptrdiff_t next;    ///< The offset to the next group.
  int count;              ///< The number of lines in all groups.
};

/// Storage for the left operand of one product.
class TiledBuffer {
 public:
  TRBM_FUSED explicit TiledBuffer(int depth) : next_(ceil_div(depth, kTileDepth) * kGroupLines) {}

  TRBM_FUSED Line* line(int i, int entry) {
    return lines_ + i / kGroupLines * next_ + entry / kTileDepth * kGroupLines + i % kGroupLines;
  }
  TRBM_FUSED TiledRows top(int count) const {
    return {lines_, kTileHeight, kGroupLines, next_, count};
  }

 private:
  int next_;
  Line lines_[kMostRoundedRows * kMostDepth / kTileDepth];
};

/// Some rows and columns of a product.
struct TileBlock {
  int first_row, rows, first_col, cols;
  const Line* needed_next;
  int fetched_each;  ///< How many lines of `needed_next` to prefetch with each tile.
};

/// Calls `take(row, column, sums)` for each row of the block and each 16 columns. The calls for one
/// set of columns are interleaved with the tile products of the next, so that the vector units and
/// the tile unit work at the same time.
template <Form kForm, class F>
TRBM_FUSED void multiply_block(TileUnit& unit, const TiledRows& x, const Packed& matrix,
                               const TileBlock& block, const F& take) {
  constexpr bool kQuads = kForm == Form::quads;
  constexpr int kLinesEach = kForm == Form::pairs ? 2 : 1, kColumns = kQuads ? 32 : 16;
  const Line* group = x.lines + block.first_row * kLinesEach / kGroupLines * x.next;
  const std::ptrdiff_t stride = matrix.stride, second = kQuads ? stride : kTileHeight;
  const std::ptrdiff_t x_second = x.second, x_deeper = x.deeper;
  const int depth = ceil_div(matrix.rows, kTileDepth), rows = block.rows;
  const int first_row = block.first_row, end = block.first_col + block.cols;
  const bool both = rows * kLinesEach > kTileHeight;

  Line sums[2][kGroupLines];
  const auto take_rows = [&](int column, int first, int last) __attribute__((always_inline)) {
    const auto whole = [&](int line) {
      return load<U32>(sums[0] + line) + (load<U32>(sums[1] + line) << 8);
    };
    for (int i = first; i < last; ++i) {
      if constexpr (kQuads) {
        take(first_row + i, column, load<I32>(sums[0] + i));
        if (column + 16 < end) take(first_row + i, column + 16, load<I32>(sums[1] + i));
      } else if constexpr (kForm == Form::pairs) {
        take(first_row + i, column, as<I32>(whole(2 * i) + (whole(2 * i + 1) << kLowBits)));
      } else {
        take(first_row + i, column, as<I32>(whole(i)));
      }
    }
  };
  const int rows_each = ceil_div(rows, depth);
  const Line* fetched = block.needed_next;
  const int fetched_each = block.fetched_each;
  int column = block.first_col;
  for (int taken = rows; column < end; column += kColumns, taken = 0) {
    unit.clear<0>();
    unit.clear<1>();
    unit.clear<2>();
    unit.clear<3>();
    const Line* from_x = group;
    const Line* from_matrix = matrix.lines + column / 16 * stride;
    for (int k = 0; k < depth; ++k) {
      unit.load<4>(from_x);
      unit.stream<6>(from_matrix);
      unit.add_product<0, 4, 6, kQuads>();
      unit.stream<7>(from_matrix + second);
      unit.add_product<1, 4, 7, true>();
      if (both) {
        unit.load<5>(from_x + x_second);
        unit.add_product<2, 5, 6, kQuads>();
        unit.add_product<3, 5, 7, true>();
      }
      for (int i = 0; i < fetched_each; ++i) __builtin_prefetch(fetched++, 0, 2);
      from_x += x_deeper;
      from_matrix += kQuads ? kTileHeight : 2 * kTileHeight;
      const int last = least(taken + rows_each, rows);
      take_rows(column - kColumns, taken, last);
      taken = last;
    }
    unit.store<0>(sums[0]);
    unit.store<1>(sums[1]);
    if (both) {
      unit.store<2>(sums[0] + kTileHeight);
      unit.store<3>(sums[1] + kTileHeight);
    }
  }
  take_rows(column - kColumns, 0, rows);
}

/// Calls `f(unit, block)` for every block of a product. A block's columns stay in the second-level
/// cache while all rows are multiplied by them, and the next block's are prefetched meanwhile.
template <Form kForm, int kBlockColumns, class F>
TRBM_FUSED void for_tile_blocks(const TiledRows& x, const Packed& matrix, const F& f) {
  constexpr int kRows = kForm == Form::pairs ? kGroupLines / 2 : kGroupLines;
  const int rows = kForm == Form::pairs ? x.count / 2 : x.count;
  const int groups = ceil_div(rows, kRows), lines = kBlockColumns / 16 * matrix.stride;
  const bool fetches = groups > 1 && matrix.cols / 16 * matrix.stride > kMostCachedLines;
  TileUnit unit;
  for (int col = 0; col < matrix.cols; col += kBlockColumns) {
    const int next = col + kBlockColumns;
    for (int group = 0; group < groups; ++group) {
      TileBlock block{group * kRows, least(kRows, rows - group * kRows), col,
                      least(kBlockColumns, matrix.cols - col)};
      if (fetches && next < matrix.cols) {
        block.needed_next = matrix.lines + next / 16 * matrix.stride + group * lines / groups;
        block.fetched_each = ceil_div(kGroupLines, groups);
      }
      f(unit, block);
    }
  }
}

template <Form kForm, class F>
TRBM_FUSED void multiply_tiled(const TiledRows& x, const Packed& matrix, const F& take) {
  for_tile_blocks<kForm, 128>(x, matrix, [&](TileUnit& unit, const TileBlock& block) {
    multiply_block<kForm>(unit, x, matrix, block, take);
  });
}

}  // namespace trbm::kernels::TRBM_ISA::rounded
