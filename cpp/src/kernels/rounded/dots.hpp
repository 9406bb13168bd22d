/// Real rows times a matrix, two or four products to a cell of 32 bits.
///
/// A group of rows keeps a tile of sums in registers, and visits the cells in which any of them is
/// not zero.
#pragma once

#include "kernels/rounded/pack.hpp"

namespace trbm::kernels::TRBM_ISA::rounded {

constexpr int kMostCells = kMostDepth / 4;
constexpr int kTileLines = kBytes == 64 ? 3 : 1;
constexpr int kTileRows = kBytes == 64 ? 8 : kRegisters / 2 / kParts;
constexpr int kRowsAtOnce = 32;

/// Rows that go together. Their cells lie row by row, or in a source, cell by cell.
struct RowGroup {
  /// Walking a list costs about as much as an eighth more cells.
  TRBM_FUSED void keep_list(int listed, int all) {
    dense = 8 * listed > 7 * all;
    count = dense ? all : listed;
  }

  const std::int32_t* cells;
  const float* steps;
  const std::int32_t* zeros;
  Target targets[kTileRows];
  std::uint16_t list[kMostCells + kListedAtOnce];
  int rows, count;
  bool dense;  // Whether the list is 0, 1, 2..., and so not spelled out.
};
constexpr int kRowCells = kMostCells + 16;

template <Form kForm, bool kSource, int kRows, int kLines>
__attribute__((noinline)) void multiply_tile(const RowGroup& group, const Packed& matrix,
                                             int line) {
  Cells sums[kRows][kLines] = {};
  const Line* lines = matrix.lines + line * matrix.stride;
  const std::int32_t* cells = group.cells;
  const std::ptrdiff_t stride = matrix.stride, count = group.count;
  const auto cell = [&](int r, std::ptrdiff_t k) __attribute__((always_inline)) {
    return splat<I32>(cells[kSource ? 16 * k + r : kRowCells * r + k]);
  };
  const auto add_cell = [&](std::ptrdiff_t k) __attribute__((always_inline)) {
    Cells entries[kLines];
    TRBM_UNROLLED
    for (int n = 0; n < kLines; ++n) entries[n] = load<I32>(lines + n * stride + k);
    TRBM_UNROLLED
    for (int r = 0; r < kRows; ++r) {
      const Cells x = cell(r, k);
      TRBM_UNROLLED
      for (int n = 0; n < kLines; ++n) {
        Cells& sum = sums[r][n];
        sum = kForm == Form::quads ? dot_quads(sum, x, entries[n]) : dot_pairs(sum, x, entries[n]);
      }
    }
  };
  if (group.dense) {
    const std::ptrdiff_t done = kForm == Form::quads ? add_in_runs(sums, cell, matrix, line) : 0;
    TRBM_UNROLLED_TWICE
    for (std::ptrdiff_t k = done; k < count; ++k) add_cell(k);
  } else {
    for (std::ptrdiff_t i = 0; i < count; ++i) add_cell(group.list[i]);
  }
  const float* steps = matrix.steps;
  TRBM_UNROLLED
  for (int r = 0; r < kRows; ++r) {
    if (r >= group.rows) break;
    const Target target = group.targets[r];
    const Floats step = splat<F32>(group.steps[r]);
    const bool shifted = kSource && kForm == Form::quads && group.zeros[r] != 0;
    TRBM_UNROLLED
    for (int n = 0; n < kLines; ++n) {
      const int column = 16 * (line + n);
      Cells sum = sums[r][n];
      if (shifted) sum = sum - load<I32>(matrix.totals + column) * splat<I32>(kQuadZero);
      target.write(column, to_floats(sum) * (step * load<F32>(steps + column)));
    }
  }
}

/// Each stripe of the matrix meets all the groups while it is in cache.
template <Form kForm, bool kSource>
void multiply_groups(const RowGroup* groups, int count, const Packed& matrix) {
  const int lines = ceil_div(matrix.cols, 16), tiles = ceil_div(lines, kTileLines);
  for (int tile = 0, line = 0; tile < tiles; ++tile) {
    const int width = kTileLines == 1 ? 1 : ceil_div(lines - line, tiles - tile);
    with_constant<kTileLines>(width, [&]<int kLines>() {
      for (const RowGroup* group = groups; group != groups + count; ++group) {
        if (group->rows > kTileRows / 2) {
          multiply_tile<kForm, kSource, kTileRows, kLines>(*group, matrix, line);
        } else {
          multiply_tile<kForm, kSource, kTileRows / 2, kLines>(*group, matrix, line);
        }
      }
    });
    line += width;
  }
}

/// Returns the row's step, or 0 if it is so sparse that it is faster as it is.
template <Form kForm>
TRBM_FUSED float round_row(std::int32_t* cells, const float* x, int cols) {
  // As integers, magnitudes keep their order.
  Cells peaks{}, nonzeros{};
  for (int j = 0; j < cols; j += 16) {
    const Cells sizes = as<I32>(absolute(load<F32>(x + j)));
    peaks = larger(peaks, sizes);
    nonzeros = nonzeros + smaller(sizes, splat<I32>(1));
  }
  if (24 * sum_of(nonzeros) < cols) return 0;
  const float peak =
      __builtin_bit_cast(float, reduce(peaks, [](auto a, auto b) { return a > b ? a : b; }));
  constexpr bool kQuads = kForm == Form::quads;
  const float step = peak / (kQuads ? kLargestOfQuad : kLargestOfPair) + 1e-30F;
  const Floats scale = splat<F32>(1 / step);
  const auto line = [&](int j) {
    const Floats first = load_within(x, j, cols), second = load_within(x, j + 16, cols);
    return kQuads ? narrow(at_random(first, scale), at_random(second, scale))
                  : narrow(nearest(first * scale), nearest(second * scale));
  };
  for (int j = 0; j < cols; j += kQuads ? 64 : 32, cells += 16) {
    kQuads ? store(cells, narrow(line(j), line(j + 32))) : store(cells, line(j));
  }
  return step;
}

/// Fills the group up with zeros, and lists its cells.
inline void list_rows(RowGroup& group, std::int32_t* cells, int all) {
  std::uint64_t masks[kMostCells / 64] = {};
  int count = 0;
  for (int k = 0; k < all; k += 16) {
    Cells any{};
    for (int r = 0; r < group.rows; ++r) any = any | load<I32>(cells + r * kRowCells + k);
    for (int r = group.rows; r < kTileRows; ++r) store(cells + r * kRowCells + k, Cells{});
    const std::uint64_t mask = nonzero_bits(any) & ~(~0U << least(16, all - k));
    masks[k / 64] |= mask << k % 64;
    count += __builtin_popcountll(mask);
  }
  group.keep_list(count, all);
  std::uint16_t* end = group.list;
  for (int k = 0; k < all && !group.dense; k += 64) end = list_bits(end, masks[k / 64], k);
}

template <Form kForm>
int multiply_real(Rows out, ConstRows base, ConstRows x, const Packed& matrix, int* left) {
  RowGroup groups[kRowsAtOnce / kTileRows];
  alignas(64) std::int32_t cells[kRowsAtOnce * kRowCells];
  float steps[kRowsAtOnce];
  int n_left = 0;
  for (int i = 0; i < x.rows;) {
    int n = 0;
    for (; i < x.rows && n < kRowsAtOnce; ++i) {
      steps[n] = round_row<kForm>(cells + n * kRowCells, row(x, i), x.cols);
      groups[n / kTileRows].targets[n % kTileRows] = target_of(out, base, i);
      if (steps[n] != 0) {
        ++n;
      } else {
        left[n_left++] = i;
      }
    }
    for (int first = 0; first < n; first += kTileRows) {
      RowGroup& group = groups[first / kTileRows];
      group.cells = cells + first * kRowCells;
      group.steps = steps + first;
      group.rows = least(kTileRows, n - first);
      list_rows(group, cells + first * kRowCells, ceil_div(x.cols, kForm == Form::quads ? 4 : 2));
    }
    multiply_groups<kForm, false>(groups, ceil_div(n, kTileRows), matrix);
  }
  return n_left;
}

template <Form kForm>
__attribute__((noinline)) int multiply_real_tiled(Rows out, ConstRows base, ConstRows x,
                                                  const Packed& matrix, int* left) {
  TiledBuffer rows(x.cols);
  Target targets[kMostRoundedRows];
  float steps[kMostRoundedRows];
  alignas(64) std::int32_t cells[kRowCells] = {};
  int n = 0;
  for (int i = 0; i < x.rows; ++i) {
    steps[n] = round_row<kForm>(cells, row(x, i), x.cols);
    if (steps[n] == 0) {
      *left++ = i;
      continue;
    }
    for (int k = 0; k < x.cols; k += kTileDepth) {
      if constexpr (kForm == Form::quads) {
        store(rows.line(n, k), load<I32>(cells + k / 4));
        continue;
      }
      const Shorts first = load<I16>(cells + k / 2), second = load<I16>(cells + k / 2 + 16);
      const Shorts low = splat<I16>(std::int16_t{(1 << kLowBits) - 1});
      store(rows.line(2 * n, k), narrow(first & low, second & low));
      store(rows.line(2 * n + 1, k), narrow(first >> kLowBits, second >> kLowBits));
    }
    targets[n++] = target_of(out, base, i);
  }
  const float* of_columns = matrix.steps;
  const TiledRows filled = rows.top(kForm == Form::quads ? n : 2 * n);
  multiply_tiled<kForm>(filled, matrix, [&](int i, int column, const Cells& sums) {
    targets[i].write(column,
                     to_floats(sums) * (splat<F32>(steps[i]) * load<F32>(of_columns + column)));
  });
  return x.rows - n;
}

template <Form kForm>
void outer_product_tiled(Rows out, ConstRows base, const Packed& source, const Packed& matrix) {
  const TiledRows rows =
      kForm == Form::pairs
          ? TiledRows{source.lines, kTileHeight, kGroupLines, source.stride, 2 * out.rows}
          : TiledRows{source.lines, source.stride, kTileHeight, 2 * source.stride, out.rows};
  const float *of_rows = source.steps, *of_columns = matrix.steps;
  const std::int32_t *zeros = source.totals, *totals = matrix.totals;
  multiply_tiled<kForm>(rows, matrix, [=](int i, int column, Cells sums) {
    if (kForm == Form::quads) sums = sums - load<I32>(totals + column) * splat<I32>(zeros[i]);
    target_of(out, base, i)
        .write(column, to_floats(sums) * (splat<F32>(of_rows[i]) * load<F32>(of_columns + column)));
  });
}

/// Lists the cells of the groups that share these lines of a source.
inline void list_source(RowGroup* groups, const Line* lines, int all) {
  constexpr int kGroups = 16 / kTileRows, kSampled = 13;
  const auto is_on = [](std::uint32_t bits, int group) {
    return (bits >> group * kTileRows & ((1U << kTileRows) - 1)) != 0;
  };
  bool dense = true;
  for (int k = 0; k < all; k += kSampled) {
    const std::uint32_t bits = nonzero_bits(load<I32>(lines + k));
    for (int g = 0; g < kGroups; ++g) dense &= is_on(bits, g);
  }
  int counts[kGroups] = {};
  for (int k = 0; k < all && !dense; ++k) {
    const std::uint32_t bits = nonzero_bits(load<I32>(lines + k));
    TRBM_UNROLLED
    for (int g = 0; g < kGroups; ++g) {
      groups[g].list[counts[g]] = static_cast<std::uint16_t>(k);
      counts[g] += is_on(bits, g) ? 1 : 0;
    }
  }
  for (int g = 0; g < kGroups; ++g) groups[g].keep_list(dense ? all : counts[g], all);
}

inline void outer_product(Rows out, ConstRows base, const Packed& source, const Packed& matrix) {
  assert(out.rows == source.cols && out.cols == matrix.cols && source.rows == matrix.rows);
  assert(source.form == matrix.form && matrix.form != Form::sums && source.tiled == matrix.tiled);
  const bool quads = matrix.form == Form::quads;
  if (is_tiled(matrix)) {
    return (quads ? outer_product_tiled<Form::quads>
                  : outer_product_tiled<Form::pairs>)(out, base, source, matrix);
  }
  RowGroup groups[kRowsAtOnce / kTileRows];
  for (int first = 0; first < out.rows; first += kRowsAtOnce) {
    const int count = ceil_div(least(kRowsAtOnce, out.rows - first), kTileRows);
    for (int g = 0, unit = first; g < count; ++g, unit += kTileRows) {
      RowGroup& group = groups[g];
      const Line* lines = source.lines + unit / 16 * source.stride;
      if (unit % 16 == 0) list_source(&group, lines, ceil_div(source.rows, quads ? 4 : 2));
      group.cells = reinterpret_cast<const std::int32_t*>(lines) + unit % 16;
      group.steps = source.steps + unit;
      group.zeros = source.totals + unit;
      group.rows = least(kTileRows, out.rows - unit);
      for (int r = 0; r < group.rows; ++r) group.targets[r] = target_of(out, base, unit + r);
    }
    (quads ? multiply_groups<Form::quads, true> : multiply_groups<Form::pairs, true>)(groups, count,
                                                                                      matrix);
  }
}

}  // namespace trbm::kernels::TRBM_ISA::rounded
