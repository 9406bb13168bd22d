/// Rounds a matrix, each column to the finest step at which its sums are sure to fit.
#pragma once

#include "kernels/rounded/short_sums.hpp"
#include "kernels/rounded/tiles.hpp"

namespace trbm::kernels::TRBM_ISA::rounded {

/// The largest entries of the rows that multiply pairs, and of both operands of quads.
constexpr int kLargestOfPair = 8191, kLargestOfQuad = 127;
constexpr int kQuadZero = 64;   // In a source's column that has negative entries.
constexpr int kStripCells = 8;  // Of 16 columns each. A strip is read twice, from the cache.
constexpr int kRowsAhead = 16;

/// What 16 columns add up to.
struct Extent {
  Floats sum, absolute_sum, peak;
  Cells signs;
};

/// Rounding may add one step for each row.
template <Form kForm>
TRBM_FUSED Floats step_for(const Extent& extent, Role role, const Cells& zeros) {
  const auto over = [](const Floats& x, int limit) {
    return x * splat<F32>(1 / static_cast<float>(limit));
  };
  if constexpr (kForm == Form::sums) {
    // The entries of either sign must fit. A field's factor is whole, and so is this.
    const Floats of_one_sign = over(extent.absolute_sum + absolute(extent.sum), 2);
    const auto unit = static_cast<float>(kNatsPerField / 32768);
    const Floats factor = over(of_one_sign, 32700 - kMostDepth) * splat<F32>(1 / unit);
    const Floats whole = to_floats(nearest(smaller(factor, splat<F32>(32766.F))) + splat<I32>(1));
    return larger(whole, factor) * splat<F32>(unit);
  }
  // The least step keeps its inverse finite. A sum that is not a number stays so.
  const Floats tiny = splat<F32>(1e-30F) + extent.absolute_sum * Floats{};
  if constexpr (kForm == Form::quads) {
    const Floats largest = to_floats(splat<I32>(kLargestOfQuad) - zeros);
    return each([](F32 peak, F32 most) { return peak / most; }, extent.peak, largest) + tiny;
  }
  if (role == Role::source) return over(extent.peak, kLargestOfPair) + tiny;
  constexpr int kLargestSum = INT32_MAX / kLargestOfPair - kMostDepth;
  return larger(over(extent.peak, 32700), over(extent.absolute_sum, kLargestSum)) + tiny;
}

/// Evenly spread over (-1/2, 1/2) in any run of rows, by the golden ratio.
TRBM_FUSED float dither_of(int row) {
  return (static_cast<float>(row * 0x9e3779b9U >> 22) - 511.5F) / 1024;
}

/// x · scale, rounded up or down by the last bits of x. Those change with every update, so no
/// weight and no small probability is lost for good. A number of few bits goes to the nearest.
TRBM_FUSED Cells at_random(const Floats& x, const Floats& scale) {
  const Cells chance = (as<I32>(x) & splat<I32>(255)) ^ splat<I32>(128);
  return (nearest(x * (scale * splat<F32>(256.F))) + chance) >> 8;
}

/// Turns the tiles of 16 columns of a source into TiledRows.
template <int kPlanes>
void turn_source(Line* lines, int rows) {
  for (int k = 0; k < rows; k += kTileDepth, lines += kPlanes * kTileHeight) {
    Tile tiles[kPlanes];
    __builtin_memcpy(tiles, lines, sizeof tiles);
    for (int plane = 0; plane < kPlanes; ++plane)
      transpose_tile(lines + plane, kPlanes, tiles[plane]);
  }
}

template <Form kForm, bool kTiled>
int pack_strip(const Packed& out, const ConstRows& matrix, int first, Role role) {
  const int cols = least(matrix.cols - first, 16 * kStripCells), cells = ceil_div(cols, 16);
  Extent extents[kStripCells];
  for (int c = 0; c < cells + cells % 2; ++c) extents[c] = {};
  for (int k = 0; k < matrix.rows; k += 2) {
    const float* one = row(matrix, k) + first;
    const float* other = k + 1 < matrix.rows ? row(matrix, k + 1) + first : nullptr;
    const float* ahead = row(matrix, least(k + kRowsAhead, matrix.rows - 1)) + first;
    const float* next = row(matrix, least(k + kRowsAhead + 1, matrix.rows - 1)) + first;
    for (int c = 0; c < cells; ++c) {
      __builtin_prefetch(ahead + 16 * c);
      __builtin_prefetch(next + 16 * c);
      const Floats x = load<F32>(one + 16 * c);
      const Floats y = other != nullptr ? load<F32>(other + 16 * c) : Floats{};
      Extent& extent = extents[c];
      extent.absolute_sum = extent.absolute_sum + (absolute(x) + absolute(y));
      if constexpr (kForm == Form::sums) {
        extent.sum = extent.sum + (x + y);
      } else {
        extent.peak = larger(extent.peak, larger(absolute(x), absolute(y)));
        if (kForm == Form::quads) extent.signs = extent.signs | as<I32>(x) | as<I32>(y);
      }
    }
  }
  Floats scales[kStripCells];
  Cells zeros[kStripCells];
  for (int c = 0; c < cells + cells % 2; ++c) {
    zeros[c] = extents[c].signs >> 31 & splat<I32>(role == Role::source ? kQuadZero : 0);
    const Floats step = step_for<kForm>(extents[c], role, zeros[c]);
    store(out.steps + first + 16 * c, step);
    scales[c] = each([](F32 x) { return 1 / x; }, step);
  }

  constexpr int kRows = kTiled || kForm == Form::quads ? 4 : (kForm == Form::pairs ? 2 : 1);
  constexpr int kPlanes = kTiled && kForm != Form::quads ? 2 : 1;
  const int depth = kTiled ? ceil_div(matrix.rows, kTileDepth) * kTileDepth : matrix.rows;
  const int low_bits = role == Role::source ? kLowBits : 8;
  Cells totals[kStripCells] = {};
  for (int k = 0; k < depth; k += kRows) {
    const float* rows[kRows];
    Floats shifts[kRows];
    for (int r = 0; r < kRows; ++r) {
      rows[r] = k + r < matrix.rows ? row(matrix, k + r) + first : nullptr;
      shifts[r] = splat<F32>(role == Role::differences ? dither_of(k + r) : 0);
    }
    const auto entries = [&](int r, int c) {
      if (rows[r] == nullptr || c >= cells) return Cells{};
      __builtin_prefetch(rows[r] + 16 * c + kRowsAhead * matrix.stride);
      const Floats x = load<F32>(rows[r] + 16 * c);
      if (kForm == Form::quads && role == Role::weights) return at_random(x, scales[c]);
      const Cells whole = nearest(x * scales[c] + shifts[r]);
      return kForm == Form::quads ? as<I32>(as<U32>(whole) + as<U32>(zeros[c])) : whole;
    };
    if constexpr (kRows == 1) {
      Line* lines = out.lines + k * out.stride + first / kLineUnits;
      const std::ptrdiff_t ahead = least(kRowsAhead, matrix.rows - 1 - k) * out.stride;
      for (int c = 0; c < cells; c += 2, ++lines) {
        __builtin_prefetch(lines + ahead);
        store(lines, narrow(entries(0, c), entries(0, c + 1)));
      }
      continue;
    }
    const int place = k / kRows + (kPlanes - 1) * (k / kTileDepth * kTileHeight);
    for (int c = 0; c < cells; ++c) {
      Cells wholes[kRows];
      TRBM_UNROLLED
      for (int r = 0; r < kRows; ++r) wholes[r] = entries(r, c);
      const auto cell_of = [&](int shift, std::uint32_t mask) {
        Words cell{};
        TRBM_UNROLLED
        for (int r = 0; r < kRows; ++r) {
          cell = cell | (as<U32>(wholes[r] >> shift) & splat<U32>(mask)) << 32 / kRows * r;
        }
        return cell;
      };
      Line* line = out.lines + (first / 16 + c) * out.stride + place;
      __builtin_prefetch(line + kSpareLines);
      const Words cell = cell_of(0, ~0U >> (32 - (kPlanes == 2 ? low_bits : 32 / kRows)));
      store(line, cell);
      if constexpr (kPlanes == 2) store(line + kTileHeight, cell_of(low_bits, 255));
      if constexpr (kForm == Form::quads) {
        totals[c] = dot_quads(totals[c], splat<I32>(0x01010101), as<I32>(cell));
      }
    }
  }
  for (int c = 0; c < cells && kTiled && role == Role::source; ++c) {
    turn_source<kPlanes>(out.lines + (first / 16 + c) * out.stride, matrix.rows);
  }

  Cells largest{};
  for (int c = 0; c < cells && kForm == Form::quads; ++c) {
    store(out.totals + first + 16 * c, role == Role::source ? zeros[c] : totals[c]);
    if (role != Role::source) measure_runs(out, first / 16 + c);
  }
  for (int c = 0; c < cells && kForm == Form::sums; c += 2) {
    const auto factors = [&](int cell) {
      const Floats factor = load<F32>(out.steps + first + 16 * cell) *
                            splat<F32>(static_cast<float>(32768 / kNatsPerField));
      return nearest(smaller(factor, splat<F32>(32767.F)));
    };
    store(out.factors + first + 16 * c, narrow(factors(c), factors(c + 1)));
    largest = larger(largest, larger(factors(c), factors(c + 1)));
  }
  return reduce(largest, [](auto a, auto b) { return a > b ? a : b; });
}

inline int pack(const Packed& out, ConstRows matrix, Role role) {
  assert(out.rows == matrix.rows && out.cols == matrix.cols);
  assert(out.rows <= (out.form == Form::pairs ? kMostDepth / 2 : kMostDepth));
  const auto of_form = [&]<bool kTiled>() {
    return out.form == Form::sums    ? pack_strip<Form::sums, kTiled>
           : out.form == Form::pairs ? pack_strip<Form::pairs, kTiled>
                                     : pack_strip<Form::quads, kTiled>;
  };
  const auto strip =
      is_tiled(out) ? of_form.template operator()<true>() : of_form.template operator()<false>();
  int largest = 0;
  for (int first = 0; first < matrix.cols; first += 16 * kStripCells) {
    const int factor = strip(out, matrix, first, role);
    largest = factor > largest ? factor : largest;
  }
  return largest;
}

inline void transpose_bits(Bits out, std::int32_t* grey, ConstRows x) {
  assert(out.rows == x.cols && out.cols == x.rows && out.index == nullptr);
  for (int j = 0; j < x.cols; j += 16) store(grey + j, Cells{});
  for (int first = 0; first < x.rows; first += 32) {
    const int count = least(32, x.rows - first);
    const float* rows[32];
    for (int i = 0; i < count; ++i) rows[i] = row(x, first + i);
    for (int j = 0; j < x.cols; j += 16) {
      Words bits{};
      Cells errors = load<I32>(grey + j);
      for (int i = 0; i < count; ++i) {
        const Floats values = load<F32>(rows[i] + j);
        __builtin_prefetch(rows[i] + least(j + 32, x.cols - 1));
        // Bit 29 is set in 1, and not in 0.
        bits = bits >> 1 | (as<U32>(values) << 2 & splat<U32>(1U << 31));
        errors = errors | as<I32>(values * values - values);
      }
      store(grey + j, errors);
      std::uint32_t words[16];
      store(words, bits >> (32 - count));
      std::uint32_t* to = out.data + j * out.stride + first / 32;
      for (int u = 0; u < least(16, x.cols - j); ++u) to[u * out.stride] = words[u];
    }
  }
  for (int u = 0; u < out.rows; ++u) {
    for (int w = 0; grey[u] != 0 && w < ceil_div(out.cols, 32); ++w) row(out, u)[w] = 0;
  }
}

}  // namespace trbm::kernels::TRBM_ISA::rounded
