/// AVX2 takes two multiplications for a quad: one of the bytes, and one that widens their sums.
/// A run of cells shares the second, as its sums are sure to fit 16 bits if each byte of the rows
/// counts from the middle of its range. A line per run, after a stripe's cells, makes it so.
#pragma once

#include "kernels/rounded/lines.hpp"

namespace trbm::kernels::TRBM_ISA::rounded {

constexpr int kRunCells = kRunRows / 4;
constexpr int kQuadMiddle = 64;
/// Of the magnitudes that one half of a run's cells adds up.
constexpr int kHeaviestRun = 32767 / kQuadMiddle;

#if defined(TRBM_X86_256) && !defined(__AVXVNNI__)

constexpr bool kAddsRuns = true;

/// sum + the dot product of each lane's two bytes.
TRBM_FUSED Shorts dot_bytes(const Shorts& sum, const Cells& x, const Cells& w) {
  const auto add = [](I16 to, I32 a, I32 b) {
    to = (I16)_mm256_add_epi16((Raw)to, _mm256_maddubs_epi16((Raw)a, (Raw)b));
    asm("" : "+x"(to));  // Or the compiler would gather all products first, and spill them.
    return to;
  };
  return each(add, sum, x, w);
}

#else

constexpr bool kAddsRuns = false;
Shorts dot_bytes(const Shorts& sum, const Cells& x, const Cells& w);  // Never called.

#endif

TRBM_FUSED Cells widen(const Cells& sum, const Shorts& run) {
  return dot_pairs(sum, as<I32>(run), splat<I32>(0x00010001));
}

/// The sums of the 16 columns of quads that have been packed. Writes the runs' lines.
TRBM_FUSED Cells add_up_stripe(Line* stripe, int cells) {
  const Cells ones = splat<I32>(0x01010101);
  Cells totals{};
  for (int first = 0; first < cells; first += kRunCells) {
    const int end = least(first + kRunCells, cells);
    if constexpr (kAddsRuns) {
      Shorts run{};
      for (int k = first; k < end; ++k) run = dot_bytes(run, ones, load<I32>(stripe + k));
      totals = widen(totals, run);
      store(stripe + cells + first / kRunCells, run * splat<I16>(std::int16_t{-kQuadMiddle}));
    } else {
      Cells run{};  // Of its own, so that no product waits for the last run's.
      for (int k = first; k < end; ++k) run = dot_quads(run, ones, load<I32>(stripe + k));
      totals = totals + run;
    }
  }
  return totals;
}

template <int kRows, class Cell>
TRBM_FUSED void add_run(Cells (&sums)[kRows][1], const Cell& cell, const Line* stripe,
                        const Line* start, std::ptrdiff_t first, std::ptrdiff_t count) {
  asm("" : "+m"(sums));  // The registers are for the runs.
  Shorts runs[kRows];
  TRBM_UNROLLED
  for (int r = 0; r < kRows; ++r) runs[r] = load<I16>(start);
  _Pragma("GCC unroll 8") for (std::ptrdiff_t k = 0; k < count; ++k) {
    const Cells entries = load<I32>(stripe + first + k);
    TRBM_UNROLLED
    for (int r = 0; r < kRows; ++r) runs[r] = dot_bytes(runs[r], cell(r, first + k), entries);
  }
  TRBM_UNROLLED
  for (int r = 0; r < kRows; ++r) sums[r][0] = widen(sums[r][0], runs[r]);
  asm("" : "+m"(sums));
}

/// Adds a stripe's products to the sums of rows whose cells are cell(r, k). Each falls short by
/// kQuadMiddle times its column's total.
template <int kRows, class Cell>
TRBM_FUSED void add_in_runs(Cells (&sums)[kRows][1], const Cell& cell, const Line* stripe,
                            std::ptrdiff_t cells) {
  const Line* start = stripe + cells;
  std::ptrdiff_t first = 0;
  for (; first + kRunCells <= cells; first += kRunCells) {
    add_run(sums, cell, stripe, start++, first, kRunCells);
  }
  if (first < cells) add_run(sums, cell, stripe, start, first, cells % kRunCells);
}

}  // namespace trbm::kernels::TRBM_ISA::rounded
