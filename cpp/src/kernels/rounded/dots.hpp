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

TRBM_FUSED int count_cells(const Packed& matrix) {
  return matrix.form == Form::quads ? ceil_div(matrix.rows, 4) : ceil_div(matrix.rows, 2);
}

/// Rows that are multiplied together. Their cells are stored row-major, or cell-major if they come
/// from a matrix with Role::source.
struct RowGroup {
  /// Chooses between visiting the listed cells and visiting all. A list costs about an eighth more
  /// per cell, and rules out the 16-bit sums of short_sums.hpp.
  TRBM_FUSED void keep_list(int listed, int all, Form form) {
    dense = 8 * listed > (kAddsRuns && form == Form::quads ? 5 : 7) * all;
    count = dense ? all : listed;
  }

  const std::int32_t* cells;
  const float* steps;
  const std::int32_t* is_signed;  // -1 for a row whose zero point is kQuadMiddle, else 0.
  Target targets[kTileRows];
  std::uint16_t list[kMostCells + kListedAtOnce];
  int rows, count;
  bool dense;  // If so, all cells are visited and the list is not used.
};
constexpr int kRowCells = kMostCells + 16;

template <Form kForm, bool kSource, int kRows, int kLines>
__attribute__((noinline)) void multiply_tile(const RowGroup& group, const Packed& matrix,
                                             int line) {
  constexpr bool kQuads = kForm == Form::quads, kInRuns = kQuads && kAddsRuns;
  const Line* lines = matrix.lines + line * matrix.stride;
  const std::int32_t* cells = group.cells;
  const std::ptrdiff_t stride = matrix.stride, count = group.count;
  Cells sums[kRows][kLines];
  TRBM_UNROLLED
  for (int n = 0; n < kLines; ++n) {
    const Cells middle =
        kQuads ? load<I32>(matrix.totals + 16 * (line + n)) * splat<I32>(kQuadMiddle) : Cells{};
    const Cells start = kInRuns && group.dense ? middle : Cells{};
    TRBM_UNROLLED
    for (int r = 0; r < kRows; ++r) sums[r][n] = start - (middle & splat<I32>(group.is_signed[r]));
  }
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
        sum = kQuads ? dot_quads(sum, x, entries[n]) : dot_pairs(sum, x, entries[n]);
      }
    }
  };
  if (!group.dense) {
    for (std::ptrdiff_t i = 0; i < count; ++i) add_cell(group.list[i]);
  } else if constexpr (kInRuns) {
    add_in_runs(sums, cell, lines, count);
  } else {
    TRBM_UNROLLED_TWICE
    for (std::ptrdiff_t k = 0; k < count; ++k) add_cell(k);
  }
  const float* steps = matrix.steps;
  TRBM_UNROLLED
  for (int r = 0; r < kRows; ++r) {
    if (r >= group.rows) break;
    const Target target = group.targets[r];
    const Floats step = splat<F32>(group.steps[r]);
    TRBM_UNROLLED
    for (int n = 0; n < kLines; ++n) {
      const int column = 16 * (line + n);
      target.write(column, to_floats(sums[r][n]) * (step * load<F32>(steps + column)));
    }
  }
}

/// Multiplies each stripe of the matrix by all the groups while it is in cache.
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

/// A row's quantisation step, and whether its integers are offset by kQuadMiddle. A step of 0 means
/// that the row was not quantised.
struct RowScale {
  float step;
  std::int32_t is_signed;
};

/// Quantises one row into `cells`. It declines a row that needs a step above `coarsest_step`, or
/// that is so sparse that float32 is faster.
template <Form kForm>
TRBM_FUSED RowScale round_row(std::int32_t* cells, const float* x, int cols, float coarsest_step) {
  constexpr bool kQuads = kForm == Form::quads;
  // Non-negative floats compare in the same order as their bit patterns do as integers.
  Cells peaks{}, nonzeros{}, signs{};
  for (int j = 0; j < cols; j += 16) {
    const Floats values = load<F32>(x + j);
    const Cells sizes = as<I32>(absolute(values));
    peaks = larger(peaks, sizes);
    nonzeros = nonzeros + smaller(sizes, splat<I32>(1));
    signs = signs | as<I32>(values);
  }
  if (24 * sum_of(nonzeros) < cols) return {};
  const float peak =
      __builtin_bit_cast(float, reduce(peaks, [](auto a, auto b) { return a > b ? a : b; }));
  const int zero = kQuads && nonzero_bits(signs >> 31) != 0 ? kQuadMiddle : 0;
  const float step =
      peak / static_cast<float>(kQuads ? kLargestOfQuad - zero : kLargestOfPair) + 1e-30F;
  if (step > coarsest_step) return {};
  const Floats scale = splat<F32>(1 / step);
  const auto byte = [&](const Floats& values) {
    return as<I32>(round_stochastically(values, scale, static_cast<float>(zero)) << 16 >> 24);
  };
  const auto line = [&](int j) __attribute__((always_inline)) {
    const Floats first = load_within(x, j, cols), second = load_within(x, j + 16, cols);
    return kQuads ? narrow(byte(first), byte(second))
                  : narrow(nearest(first * scale), nearest(second * scale));
  };
  for (int j = 0; j < cols; j += kQuads ? 64 : 32, cells += 16) {
    kQuads ? store(cells, narrow(line(j), line(j + 32))) : store(cells, line(j));
  }
  return {step, zero != 0 ? -1 : 0};
}

/// Pads the group with zero rows, and lists the cells in which any row is non-zero.
inline void list_rows(RowGroup& group, std::int32_t* cells, const Packed& matrix) {
  const int all = count_cells(matrix);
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
  group.keep_list(count, all, matrix.form);
  std::uint16_t* end = group.list;
  for (int k = 0; k < all && !group.dense; k += 64) end = list_bits(end, masks[k / 64], k);
}

template <Form kForm>
int multiply_real(Rows out, ConstRows base, ConstRows x, const Packed& matrix, int* left) {
  RowGroup groups[kRowsAtOnce / kTileRows];
  alignas(64) std::int32_t cells[kRowsAtOnce * kRowCells];
  float steps[kRowsAtOnce];
  std::int32_t is_signed[kRowsAtOnce] = {};
  int n_left = 0;
  for (int i = 0; i < x.rows;) {
    int n = 0;
    for (; i < x.rows && n < kRowsAtOnce; ++i) {
      const RowScale scale =
          round_row<kForm>(cells + n * kRowCells, row(x, i), x.cols, matrix.coarsest_step);
      steps[n] = scale.step;
      is_signed[n] = scale.is_signed;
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
      group.is_signed = is_signed + first;
      group.rows = least(kTileRows, n - first);
      list_rows(group, cells + first * kRowCells, matrix);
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
  RowScale scales[kMostRoundedRows];
  alignas(64) std::int32_t cells[kRowCells] = {};
  int n = 0;
  for (int i = 0; i < x.rows; ++i) {
    scales[n] = round_row<kForm>(cells, row(x, i), x.cols, matrix.coarsest_step);
    if (scales[n].step == 0) {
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
  const std::int32_t* totals = matrix.totals;
  multiply_tiled<kForm>(filled, matrix, [&](int i, int column, Cells sums) {
    const auto [step, is_signed] = scales[i];
    if (is_signed != 0) sums = sums - load<I32>(totals + column) * splat<I32>(kQuadMiddle);
    targets[i].write(column, to_floats(sums) * (splat<F32>(step) * load<F32>(of_columns + column)));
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
  const std::int32_t *is_signed = source.totals, *totals = matrix.totals;
  multiply_tiled<kForm>(rows, matrix, [=](int i, int column, Cells sums) {
    if (kForm == Form::quads && is_signed[i] != 0) {
      sums = sums - load<I32>(totals + column) * splat<I32>(kQuadMiddle);
    }
    target_of(out, base, i)
        .write(column, to_floats(sums) * (splat<F32>(of_rows[i]) * load<F32>(of_columns + column)));
  });
}

/// Lists the non-zero cells of each group among 16 columns of a source. It skips that if a sample
/// of the cells shows every group to be dense.
inline void list_source(RowGroup* groups, const Line* lines, const Packed& source) {
  const int all = count_cells(source);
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
  for (int g = 0; g < kGroups; ++g) groups[g].keep_list(dense ? all : counts[g], all, source.form);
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
      if (unit % 16 == 0) list_source(&group, lines, source);
      group.cells = reinterpret_cast<const std::int32_t*>(lines) + unit % 16;
      group.steps = source.steps + unit;
      group.is_signed = source.totals + unit;
      group.rows = least(kTileRows, out.rows - unit);
      for (int r = 0; r < group.rows; ++r) group.targets[r] = target_of(out, base, unit + r);
    }
    (quads ? multiply_groups<Form::quads, true> : multiply_groups<Form::pairs, true>)(groups, count,
                                                                                      matrix);
  }
}

}  // namespace trbm::kernels::TRBM_ISA::rounded
