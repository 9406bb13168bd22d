/// AVX2 takes two multiplications for a quad: one of the bytes, and one that widens their sums.
/// A run of cells shares the second, if its weights are too small to overflow 16 bits.
#pragma once

#include "kernels/rounded/lines.hpp"

namespace trbm::kernels::TRBM_ISA::rounded {

#if defined(TRBM_X86_256)

/// Each block of cells is cut into runs of 4, 2 or 1.
constexpr int kBlockCells = 4;
static_assert(kMostDepth / 4 / kBlockCells <= sizeof(Line));

/// A length for each block of 16 columns, in the line that follows their cells.
TRBM_FUSED std::uint8_t* run_lengths(const Packed& matrix, int stripe) {
  return reinterpret_cast<std::uint8_t*>(matrix.lines + stripe * matrix.stride +
                                         ceil_div(matrix.rows, 4));
}

/// sum + the dot product of each lane's two bytes.
TRBM_FUSED Shorts dot_bytes(const Shorts& sum, const Cells& x, const Cells& w) {
  const auto add = [](I16 to, I32 a, I32 b) {
    to += (I16)_mm256_maddubs_epi16((Raw)a, (Raw)b);
    asm("" : "+x"(to));  // Or the compiler would gather all products first, and spill them.
    return to;
  };
  return each(add, sum, x, w);
}

TRBM_FUSED std::uint8_t longest_run(const Line* block) {
  const auto fits = [](const Shorts& sizes, const Shorts& sum) {
    constexpr short kMostOfOneSign = 32767 / 127;
    const Shorts twice = sizes + as<I16>(magnitude(sum));
    const I16 over = (twice.parts[0] > 2 * kMostOfOneSign) | (twice.parts[1] > 2 * kMostOfOneSign);
    return _mm256_movemask_epi8((Raw)over) == 0;
  };
  const Cells ones = splat<I32>(0x01010101);
  Shorts sizes[2] = {}, sums[2] = {};
  TRBM_UNROLLED
  for (int k = 0; k < kBlockCells; ++k) {
    const Cells w = load<I32>(block + k);
    const Cells size = each([](I32 bytes) { return (I32)_mm256_abs_epi8((Raw)bytes); }, w);
    sizes[k / 2] = dot_bytes(sizes[k / 2], size, ones);
    sums[k / 2] = dot_bytes(sums[k / 2], ones, w);
  }
  if (fits(sizes[0] + sizes[1], sums[0] + sums[1])) return 4;
  return fits(sizes[0], sums[0]) && fits(sizes[1], sums[1]) ? 2 : 1;
}

/// Of quads that have been packed.
TRBM_FUSED void measure_runs(const Packed& matrix, int stripe) {
  for (int block = 0; block < ceil_div(matrix.rows, 4) / kBlockCells; ++block) {
    run_lengths(matrix, stripe)[block] =
        longest_run(matrix.lines + stripe * matrix.stride + block * kBlockCells);
  }
}

template <int kRunCells, int kRows, class Cell>
TRBM_FUSED void add_block(Cells (&sums)[kRows][1], const Cell& cell, const Line* lines,
                          std::ptrdiff_t block) {
  for (std::ptrdiff_t first = block; first < block + kBlockCells; first += kRunCells) {
    TRBM_UNROLLED
    for (int r = 0; r < kRows; ++r) {
      Shorts run{};
      TRBM_UNROLLED
      for (int k = 0; k < kRunCells; ++k) {
        run = dot_bytes(run, cell(r, first + k), load<I32>(lines + first + k));
      }
      sums[r][0] = dot_pairs(sums[r][0], as<I32>(run), splat<I32>(0x00010001));
    }
  }
}

/// Adds the whole blocks of rows whose cells are cell(r, k). Returns how many cells that covers.
template <int kRows, class Cell>
TRBM_FUSED std::ptrdiff_t add_in_runs(Cells (&sums)[kRows][1], const Cell& cell,
                                      const Packed& matrix, int stripe) {
  const Line* lines = matrix.lines + stripe * matrix.stride;
  const std::uint8_t* length = run_lengths(matrix, stripe);
  const std::ptrdiff_t end = ceil_div(matrix.rows, 4) / kBlockCells * kBlockCells;
  for (std::ptrdiff_t k = 0; k < end; k += kBlockCells, ++length) {
    if (*length == 4) {
      add_block<4>(sums, cell, lines, k);
    } else if (*length == 2) {
      add_block<2>(sums, cell, lines, k);
    } else {
      add_block<1>(sums, cell, lines, k);
    }
  }
  return end;
}

#else

TRBM_FUSED void measure_runs(const Packed& /*matrix*/, int /*stripe*/) {}
TRBM_FUSED std::ptrdiff_t add_in_runs(const auto&... /*unused*/) { return 0; }

#endif

}  // namespace trbm::kernels::TRBM_ISA::rounded
