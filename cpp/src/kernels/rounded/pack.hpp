/// Rounds a matrix, each column to the finest step at which its sums are sure to fit.
#pragma once

#include "kernels/rounded/steps.hpp"
#include "kernels/rounded/tiles.hpp"

namespace trbm::kernels::TRBM_ISA::rounded {

/// A row's dither, from the golden-ratio low-discrepancy sequence: any run of rows covers (-1/2,
/// 1/2) evenly.
TRBM_FUSED float dither_of(int row) {
  return (static_cast<float>(row * 0x9e3779b9U >> 22) - 511.5F) / 1024;
}

/// Stochastic rounding of x · scale + zero, into the second byte. The low bits of x serve as the
/// random number. They change with every update, so small weights and probabilities are right on
/// average. A number with few significant bits is rounded to the nearest.
TRBM_FUSED Words round_stochastically(const Floats& x, const Floats& scale, float zero) {
  const Words chance = (as<U32>(x) & splat<U32>(255U)) ^ splat<U32>(128U);
  return as<U32>(x * (scale * splat<F32>(256.F)) + splat<F32>(kRounder + 256 * zero)) + chance;
}

/// Transposes the tiles of 16 columns of a source in place, into the layout of TiledRows.
template <int kPlanes>
void turn_source(Line* lines, int rows) {
  for (int k = 0; k < rows; k += kTileDepth, lines += kPlanes * kTileHeight) {
    Tile tiles[kPlanes];
    __builtin_memcpy(tiles, lines, sizeof tiles);
    for (int plane = 0; plane < kPlanes; ++plane)
      transpose_tile(lines + plane, kPlanes, tiles[plane]);
  }
}

TRBM_FUSED int padded_depth(const Packed& out) {
  return out.tiled ? ceil_div(out.rows, kTileDepth) * kTileDepth : out.rows;
}

/// Quantises four rows of 16 columns, and packs each column's four bytes into one cell.
template <Role kRole>
TRBM_FUSED Words quads_of(const Floats (&x)[4], const Floats& scale, const Floats& zeros,
                          const Floats (&shifts)[4]) {
  if constexpr (kRole == Role::weights) {
    const auto byte = [&](int r) {
      return round_stochastically(x[r], scale, 0) & splat<U32>(0xff00U);
    };
    return byte(0) >> 8 | byte(1) | byte(2) << 8 | byte(3) << 16;
  }
  // Each byte is offset to be non-negative, so adding the shifted bytes never borrows from a
  // neighbour.
  constexpr bool kSigned = kRole == Role::differences;
  const Floats rounder = splat<F32>(kRounder) + (kSigned ? splat<F32>(128.F) : zeros);
  const auto byte = [&](int r) {
    return as<U32>((kSigned ? x[r] * scale + shifts[r] : x[r] * scale) + rounder) << 8 * r;
  };
  constexpr std::uint32_t kLeftOver = __builtin_bit_cast(std::uint32_t, kRounder) * 0x01010101U;
  const Words cells = byte(0) + byte(1) + (byte(2) + byte(3)) - splat<U32>(kLeftOver);
  return kSigned ? cells ^ splat<U32>(0x80808080U) : cells;
}

template <Role kRole>
int pack_quads(const Packed& out, Strip& strip) {
  Extent extents[kStripCells];
  measure<Form::quads, kRole>(extents, strip);
  Floats scales[kStripCells], zeros[kStripCells];
  for (int c = 0; c < strip.cells; ++c) {
    const int column = strip.first + 16 * c;
    const Cells is_signed = extents[c].signs >> 31;
    zeros[c] = to_floats(is_signed & splat<I32>(kQuadMiddle));
    scales[c] = keep_steps(out.steps + column, step_of_quads(extents[c], zeros[c]));
    if (kRole == Role::source) store(out.totals + column, is_signed);
    if (kRole == Role::weights) store(out.squares + column, extents[c].sum);
  }
  Line* const lines = out.lines + strip.first / 16 * out.stride;
  const std::ptrdiff_t stride = out.stride;
  for (int k = 0, depth = padded_depth(out); k < depth; k += 4) {
    const float* rows[4];
    Floats shifts[4];
    for (int r = 0; r < 4; ++r) {
      rows[r] = strip.fetch(k + r);
      shifts[r] = splat<F32>(dither_of(k + r));
    }
    for (int c = 0; c < strip.cells; ++c) {
      Floats x[4];
      TRBM_UNROLLED
      for (int r = 0; r < 4; ++r) x[r] = load<F32>(rows[r] + 16 * c);
      __builtin_prefetch(lines + c * stride + k / 4 + kSpareLines);
      store(lines + c * stride + k / 4, quads_of<kRole>(x, scales[c], zeros[c], shifts));
    }
  }
  for (int c = 0; c < strip.cells; ++c) {
    if (kRole != Role::source) {
      store(out.totals + strip.first + 16 * c,
            add_up_stripe(lines + c * stride, ceil_div(out.rows, 4)));
    } else if (is_tiled(out)) {
      turn_source<1>(lines + c * stride, out.rows);
    }
  }
  return 0;
}

/// Packs a strip into 16-bit entries. Returns the largest of Packed::factors, or 0 for pairs.
template <Form kForm, bool kTiled>
int pack_shorts(const Packed& out, Strip& strip, Role role) {
  const int first = strip.first, cells = strip.cells;
  Extent extents[kStripCells];
  measure<kForm>(extents, strip);
  Floats scales[kStripCells];
  for (int c = 0; c < cells + cells % 2; ++c) {
    const Floats step =
        kForm == Form::sums ? step_of_sums(extents[c]) : step_of_pairs(extents[c], role);
    scales[c] = keep_steps(out.steps + first + 16 * c, step);
  }

  constexpr int kRows = kTiled ? 4 : (kForm == Form::pairs ? 2 : 1);
  const int low_bits = role == Role::source ? kLowBits : 8;
  for (int k = 0, depth = padded_depth(out); k < depth; k += kRows) {
    const float* rows[kRows];
    Floats shifts[kRows];
    for (int r = 0; r < kRows; ++r) {
      rows[r] = strip.fetch(k + r);
      shifts[r] = splat<F32>(role == Role::differences ? dither_of(k + r) : 0);
    }
    const auto entries = [&](int r, int c) __attribute__((always_inline)) {
      return c < cells ? nearest(load<F32>(rows[r] + 16 * c) * scales[c] + shifts[r]) : Cells{};
    };
    if constexpr (kRows == 1) {
      Line* lines = out.lines + k * out.stride + first / kLineUnits;
      const std::ptrdiff_t ahead = least(kRowsAhead, out.rows - 1 - k) * out.stride;
      for (int c = 0; c < cells; c += 2, ++lines) {
        __builtin_prefetch(lines + ahead);
        store(lines, narrow(entries(0, c), entries(0, c + 1)));
      }
      continue;
    }
    const int place = k / kRows + (kTiled ? k / kTileDepth * kTileHeight : 0);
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
      store(line, cell_of(0, ~0U >> (32 - (kTiled ? low_bits : 32 / kRows))));
      if constexpr (kTiled) store(line + kTileHeight, cell_of(low_bits, 255));
    }
  }
  for (int c = 0; c < cells && kTiled && role == Role::source; ++c) {
    turn_source<2>(out.lines + (first / 16 + c) * out.stride, out.rows);
  }

  Cells largest{};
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

TRBM_FUSED int pack_strip(const Packed& out, Strip& strip, Role role) {
  if (out.form == Form::quads) {
    if (role == Role::source) return pack_quads<Role::source>(out, strip);
    return (role == Role::weights ? pack_quads<Role::weights>
                                  : pack_quads<Role::differences>)(out, strip);
  }
  const auto of_form = [&]<Form kForm>() {
    return is_tiled(out) ? pack_shorts<kForm, true> : pack_shorts<kForm, false>;
  };
  return (out.form == Form::sums ? of_form.operator()<Form::sums>()
                                 : of_form.operator()<Form::pairs>())(out, strip, role);
}

inline int pack(const Packed& out, ConstRows matrix, Role role) {
  assert(out.rows == matrix.rows && out.cols == matrix.cols);
  assert(out.rows <= (out.form == Form::pairs ? kMostDepth / 2 : kMostDepth));
  int largest = 0;
  Strip strip;
  strip.matrix = matrix;
  strip.diagonal = out.diagonal;
  for (strip.first = 0; strip.first < matrix.cols; strip.first += 16 * kStripCells) {
    strip.cells = least(ceil_div(matrix.cols - strip.first, 16), kStripCells);
    const int factor = pack_strip(out, strip, role);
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
        // Bit 29 of a float is set for 1.0 and clear for 0.0.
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
