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
constexpr int kQuadZero = 64;  // Where a row has negative entries.

/// Rounded rows.
struct RowGroup {
  alignas(64) std::int32_t cells[kTileRows][kMostCells + 16];
  float steps[kTileRows];
  int zeros[kTileRows];
  std::uint16_t list[kMostCells + kListedAtOnce];
  int rows, count;
  bool dense;  // Whether the list is 0, 1, 2..., and so not spelled out.
};

/// False if the row is so sparse that it is faster as it is.
template <Form kForm>
TRBM_FUSED bool round_row(RowGroup& group, int r, const float* x, int cols) {
  // As integers, magnitudes keep their order.
  Cells peaks{}, signs{}, nonzeros{};
  for (int j = 0; j < cols; j += 16) {
    const Floats values = load<F32>(x + j);
    const Cells sizes = as<I32>(absolute(values));
    peaks = larger(peaks, sizes);
    signs = signs | as<I32>(values);
    nonzeros = nonzeros + smaller(sizes, splat<I32>(1));
  }
  if (24 * sum_of(nonzeros) < cols) return false;
  const float peak =
      __builtin_bit_cast(float, reduce(peaks, [](auto a, auto b) { return a > b ? a : b; }));
  const int zero = kForm == Form::quads && nonzero_bits(signs >> 31) != 0 ? kQuadZero : 0;
  const int largest = kForm == Form::quads ? kLargestOfQuad - zero : kLargestOfPair;
  group.zeros[r] = zero;
  group.steps[r] = peak / static_cast<float>(largest) + 1e-30F;
  const Floats scale = splat<F32>(1 / group.steps[r]);
  const auto shorts = [&](int j) {
    return narrow(nearest(load_within(x, j, cols) * scale),
                  nearest(load_within(x, j + 16, cols) * scale));
  };
  const Counts shift = splat<U16>(static_cast<std::uint16_t>(zero));
  const auto shifted = [&](int j) { return as<I16>(as<U16>(shorts(j)) + shift); };
  for (int j = 0; j < cols; j += kForm == Form::quads ? 64 : 32) {
    if constexpr (kForm == Form::quads) {
      store(group.cells[r] + j / 4, narrow(shifted(j), shifted(j + 32)));
    } else {
      store(group.cells[r] + j / 2, shorts(j));
    }
  }
  return true;
}

/// Fills the group up with zeros, and lists its cells.
inline void finish_group(RowGroup& group, int cells) {
  std::uint32_t masks[kMostCells / 16];
  int count = 0;
  for (int k = 0; k < cells; k += 16) {
    Cells any{};
    for (int r = 0; r < group.rows; ++r) any = any | load<I32>(group.cells[r] + k);
    for (int r = group.rows; r < kTileRows; ++r) store(group.cells[r] + k, Cells{});
    masks[k / 16] = nonzero_bits(any) & ~(~0U << least(16, cells - k));
    count += __builtin_popcount(masks[k / 16]);
  }
  // Walking a list costs about as much as an eighth more cells.
  group.dense = 8 * count > 7 * cells;
  group.count = group.dense ? cells : count;
  std::uint16_t* end = group.list;
  for (int k = 0; k < cells && !group.dense; k += 16) end = list_bits(end, masks[k / 16], k);
}

template <Form kForm, int kRows, int kLines>
__attribute__((noinline)) void multiply_tile(const Target* targets, const RowGroup& group,
                                             const Packed& matrix, int line) {
  Cells sums[kRows][kLines] = {};
  const Line* lines = matrix.lines + line * matrix.stride;
  const std::ptrdiff_t stride = matrix.stride, count = group.count;
  const auto add_cell = [&](std::ptrdiff_t k) __attribute__((always_inline)) {
    Cells entries[kLines];
    TRBM_UNROLLED
    for (int n = 0; n < kLines; ++n) entries[n] = load<I32>(lines + n * stride + k);
    TRBM_UNROLLED
    for (int r = 0; r < kRows; ++r) {
      const Cells x = splat<I32>(group.cells[r][k]);
      TRBM_UNROLLED
      for (int n = 0; n < kLines; ++n) {
        Cells& sum = sums[r][n];
        sum = kForm == Form::quads ? dot_quads(sum, x, entries[n]) : dot_pairs(sum, x, entries[n]);
      }
    }
  };
  if (group.dense) {
    for (std::ptrdiff_t k = 0; k < count; ++k) add_cell(k);
  } else {
    for (std::ptrdiff_t i = 0; i < count; ++i) add_cell(group.list[i]);
  }
  TRBM_UNROLLED
  for (int r = 0; r < kRows; ++r) {
    if (r >= group.rows) break;
    const Target target = targets[r];
    const Floats step = splat<F32>(group.steps[r]);
    TRBM_UNROLLED
    for (int n = 0; n < kLines; ++n) {
      const int column = 16 * (line + n);
      Cells sum = sums[r][n];
      if (kForm == Form::quads && group.zeros[r] != 0) {
        sum = sum - load<I32>(matrix.totals + column) * splat<I32>(kQuadZero);
      }
      target.write(column, to_floats(sum) * (step * load<F32>(matrix.steps + column)));
    }
  }
}

template <Form kForm>
int multiply_real(Rows out, ConstRows base, ConstRows x, const Packed& matrix, int* left) {
  const int lines = ceil_div(out.cols, 16), tiles = ceil_div(lines, kTileLines);
  RowGroup groups[kRowsAtOnce / kTileRows];
  int n_left = 0;
  for (int i = 0; i < x.rows;) {
    Targets targets;
    for (; i < x.rows && targets.count < kRowsAtOnce; ++i) {
      RowGroup& group = groups[targets.count / kTileRows];
      if (round_row<kForm>(group, targets.count % kTileRows, row(x, i), x.cols)) {
        targets.add(out, base, i);
      } else {
        left[n_left++] = i;
      }
    }
    const int n_groups = ceil_div(targets.count, kTileRows);
    for (int g = 0; g < n_groups; ++g) {
      groups[g].rows = least(kTileRows, targets.count - g * kTileRows);
      finish_group(groups[g], ceil_div(x.cols, kForm == Form::quads ? 4 : 2));
    }
    for (int tile = 0, line = 0; tile < tiles; ++tile) {
      const int width = ceil_div(lines - line, tiles - tile);
      for (int g = 0; g < n_groups; ++g) {
        with_constant<kTileLines>(width, [&]<int kLines>() {
          const auto multiply = groups[g].rows > kTileRows / 2
                                    ? multiply_tile<kForm, kTileRows, kLines>
                                    : multiply_tile<kForm, kTileRows / 2, kLines>;
          multiply(targets.rows + g * kTileRows, groups[g], matrix, line);
        });
      }
      line += width;
    }
  }
  return n_left;
}

}  // namespace trbm::kernels::TRBM_ISA::rounded
