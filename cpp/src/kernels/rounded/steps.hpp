/// Chooses each column's quantisation step: the finest at which its sums cannot overflow. The
/// bounds allow for a rounding error of one step in each row.
#pragma once

#include "kernels/rounded/short_sums.hpp"

namespace trbm::kernels::TRBM_ISA::rounded {

/// The largest entries of the rows that multiply pairs, and of both operands of quads.
constexpr int kLargestOfPair = 8191, kLargestOfQuad = 127;
constexpr int kStripCells = 8;
constexpr int kRowsAhead = 16;

/// Up to kStripCells groups of 16 columns of a matrix. A strip is read once to choose the steps and
/// again, from the cache, to quantise it.
struct Strip {
  /// Row k of the strip, with any diagonal entry zeroed; all zeros past the last row. The pointer
  /// stays valid while the next seven rows are fetched.
  TRBM_FUSED const float* fetch(int k) {
    alignas(64) static constexpr float kZeros[16 * kStripCells] = {};
    if (k >= matrix.rows) return kZeros;
    const float* ahead = row(matrix, least(k + kRowsAhead, matrix.rows - 1)) + first;
    TRBM_UNROLLED
    for (int c = 0; c < kStripCells; ++c) __builtin_prefetch(ahead + 16 * c);
    const float* values = row(matrix, k) + first;
    const int left_out = k + diagonal - first;
    if (left_out < 0 || left_out >= 16 * cells) return values;
    float* copy = copies[k % 8];
    for (int c = 0; c < cells; ++c) store(copy + 16 * c, load<F32>(values + 16 * c));
    copy[left_out] = 0;
    return copy;
  }

  ConstRows matrix;
  int diagonal, first, cells;
  alignas(64) float copies[8][16 * kStripCells];
};

/// The statistics of 16 columns that determine their steps.
struct Extent {
  Floats sum;     ///< The sum of the entries, or of their squares for quads of weights.
  Floats weight;  ///< The sum of the magnitudes. For quads, the largest such sum over a run.
  Floats peak, runs[2];
  Cells signs;  ///< Only of a source in quads.
};

/// Adds eight rows to `extent`. `first` is the index of the first, and a multiple of 8.
template <Form kForm, Role kRole>
TRBM_FUSED void extend(Extent& extent, int first, const float* const (&rows)[8], int column) {
  constexpr bool kQuads = kForm == Form::quads;
  TRBM_UNROLLED
  for (int n = 0; n < kParts; ++n) {
    F32 halves[2] = {}, sum{}, peak{};
    I32 signs{};
    TRBM_UNROLLED
    for (int r = 0; r < 8; ++r) {
      const F32 x = load<F32>(rows[r] + column).parts[n], size = (F32)((I32)x & 0x7fffffff);
      const F32 term = kQuads && kRole == Role::weights ? x * x : x;
      sum = r == 0 ? term : sum + term;
      halves[r / 2 % 2] = r == 0 || r == 2 ? size : halves[r / 2 % 2] + size;
      peak = r == 0 ? size : larger(peak, size);
      signs |= (I32)x;
    }
    if (kForm == Form::sums || (kQuads && kRole != Role::differences)) extent.sum.parts[n] += sum;
    if (kForm != Form::sums) extent.peak.parts[n] = larger(extent.peak.parts[n], peak);
    F32& weight = extent.weight.parts[n];
    if (!kQuads) weight += halves[0] + halves[1];
    if (kQuads && kRole == Role::source) extent.signs.parts[n] |= signs;
    for (int half = 0; half < 2 && kQuads && kRole != Role::source; ++half) {
      F32& run = extent.runs[half].parts[n];
      // A new run resets the sum by multiplying it by zero, which keeps a NaN.
      run = run * (first % kRunRows == 0 ? 0.F : 1.F) + halves[half];
      weight = larger(weight, run);
    }
  }
}

template <Form kForm, Role kRole = Role::weights>
TRBM_FUSED void measure(Extent (&extents)[kStripCells], Strip& strip) {
  for (int c = 0; c < strip.cells + strip.cells % 2; ++c) extents[c] = {};
  for (int k = 0; k < strip.matrix.rows; k += 8) {
    const float* rows[8];
    for (int r = 0; r < 8; ++r) rows[r] = strip.fetch(k + r);
    for (int c = 0; c < strip.cells; ++c) extend<kForm, kRole>(extents[c], k, rows, 16 * c);
  }
}

TRBM_FUSED Floats over(const Floats& x, int limit) {
  return x * splat<F32>(1 / static_cast<float>(limit));
}

/// A floor that keeps the inverse of a step finite. It is NaN if the column is not finite, so that
/// quantisation cannot hide that.
TRBM_FUSED Floats least_step(const Extent& extent) {
  return splat<F32>(1e-30F) +
         (extent.weight + extent.sum + extent.runs[0] + extent.runs[1]) * Floats{};
}

/// The positive entries' sum and the negative entries' sum must each fit 16 bits. The step is then
/// rounded up so that Packed::factors, which is an integer, represents it exactly.
TRBM_FUSED Floats step_of_sums(const Extent& extent) {
  const Floats of_one_sign = over(extent.weight + absolute(extent.sum), 2);
  const auto unit = static_cast<float>(kNatsPerField / 32768);
  const Floats factor = over(of_one_sign, 32700 - kMostDepth) * splat<F32>(1 / unit);
  const Floats whole = to_floats(nearest(smaller(factor, splat<F32>(32766.F))) + splat<I32>(1));
  return larger(whole, factor) * splat<F32>(unit);
}

TRBM_FUSED Floats step_of_pairs(const Extent& extent, Role role) {
  if (role == Role::source) return over(extent.peak, kLargestOfPair) + least_step(extent);
  constexpr int kLargestSum = INT32_MAX / kLargestOfPair - kMostDepth;
  return larger(over(extent.peak, 32700), over(extent.weight, kLargestSum)) + least_step(extent);
}

TRBM_FUSED Floats step_of_quads(const Extent& extent, const Floats& zeros) {
  const Floats largest = splat<F32>(float{kLargestOfQuad}) - zeros;
  const Floats of_peak = each([](F32 peak, F32 most) { return peak / most; }, extent.peak, largest);
  return larger(of_peak, over(extent.weight, kHeaviestRun - kRunRows / 2)) + least_step(extent);
}

/// Stores the steps and returns their inverses.
TRBM_FUSED Floats keep_steps(float* to, const Floats& steps) {
  store(to, steps);
  return each([](F32 x) { return 1 / x; }, steps);
}

}  // namespace trbm::kernels::TRBM_ISA::rounded
