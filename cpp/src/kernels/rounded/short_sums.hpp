/// Without VNNI, AVX2 needs two multiplications for a quad: vpmaddubsw on the bytes, and vpmaddwd
/// to widen the result to 32 bits. Here a run of kRunRows rows is summed in 16 bits and widened
/// once. The quantisation steps guarantee that a run's sum fits if kQuadMiddle is subtracted from
/// each byte of the left operand. So each run starts from -kQuadMiddle times the sum of its matrix
/// entries, which is stored in an extra line after the stripe's cells.
#pragma once

#include "kernels/rounded/lines.hpp"

namespace trbm::kernels::TRBM_ISA::rounded {

constexpr int kRunCells = kRunRows / 4;
constexpr int kQuadMiddle = 64;
/// The largest allowed sum of the magnitudes that go into one 16-bit lane during a run.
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

/// Returns the column sums of a stripe of packed quads. If kAddsRuns, it also writes each run's
/// starting value.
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
      Cells run{};  // A separate accumulator, so that a run need not wait for the one before.
      for (int k = first; k < end; ++k) run = dot_quads(run, ones, load<I32>(stripe + k));
      totals = totals + run;
    }
  }
  return totals;
}

template <int kRows, class Cell>
TRBM_FUSED void add_run(Cells (&sums)[kRows][1], const Cell& cell, const Line* stripe,
                        const Line* start, std::ptrdiff_t first, std::ptrdiff_t count) {
  asm("" : "+m"(sums));  // Spills `sums`, to leave the registers to `runs`.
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

/// Adds a stripe's products to the sums of rows whose cells are cell(r, k). The caller must add
/// kQuadMiddle times each column's total, which the runs' starting values subtract.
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
