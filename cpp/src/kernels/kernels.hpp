/// The vectorised operations, compiled once per instruction set.
///
/// Rows are padded with zeros to a multiple of kPad floats. Kernels read whole vectors and keep the
/// padding zero. No row's result depends on which other rows are in the call. A unit's "field" is
/// its total input, bias included: the logit of a binary unit, or the mean of a Gaussian one.
#pragma once

#include <cassert>
#include <cstddef>
#include <cstdint>

namespace trbm::kernels {

constexpr int kPad = 16;

/// Rows of a padded matrix: consecutive ones, or those that `index` lists. Debug builds assert
/// every shape.
template <class T>
struct View {
  T* row(int i) const {
    assert(i >= 0 && i < rows);
    return data + (index != nullptr ? index[i] : i) * stride;
  }
  View slice(int first, int count) const {
    assert(first >= 0 && count >= 0 && first + count <= rows);
    if (index != nullptr) return {data, stride, count, cols, index + first};
    return {data + first * stride, stride, count, cols};
  }
  /// `first` is a multiple of kPad, and so is `count` unless it reaches the last column.
  View columns(int first, int count) const {
    assert(first % kPad == 0 && first + count <= cols);
    return {data + first, stride, rows, count, index};
  }
  /// The listed rows of a view that has no list of its own.
  View select(const int* list, int count) const {
    assert(index == nullptr);
    return {data, stride, count, cols, list};
  }
  /// Row `i`, `count` times.
  View repeat(int i, int count) const { return {row(i), 0, count, cols}; }
  operator View<const T>() const { return {data, stride, rows, cols, index}; }

  T* data = nullptr;
  std::ptrdiff_t stride = 0;
  int rows = 0, cols = 0;
  const int* index = nullptr;
};

using Rows = View<float>;
using ConstRows = View<const float>;
/// Binary rows: unit j is bit j % 32 of word j / 32. `stride` counts words and `cols` units.
using Bits = View<std::uint32_t>;

/// Selects a block's counter-based random numbers. Those of row i depend only on (keys[i],
/// counter), on every instruction set, so each draw needs a new counter.
struct Draw {
  /// The hash of row i's key and the counter, which seeds its random numbers.
  __attribute__((always_inline)) std::uint64_t seed_of_row(int i) const {
    std::uint64_t key = keys[i] + (counter + 1) * 0xd1342543de82ef95;
    key = (key ^ (key >> 32U)) * 0xbf58476d1ce4e5b9;
    key = (key ^ (key >> 29U)) * 0x94d049bb133111eb;
    return key ^ (key >> 32U);
  }

  const std::uint64_t* keys;
  std::uint64_t counter;
};

/// One step of gradient ascent on a tile of parameters.
struct Step {
  float gradient_scale;  ///< Turns the summed gradient into a mean.
  float rate;
  const float* column_rates;  ///< Null, or a factor of `rate` per column.
  float l2, l1;
  const float* column_l2;  ///< Null, or an addition to `l2` per column.
  float first_decay;
  float second_decay, second_correction;  ///< Adam's beta2 and bias correction, if it is used.
  float limit;                            ///< A step to a larger magnitude is skipped.
};

/// One annealing step, from the inverse temperature `beta` to `next_beta`. At beta, the units'
/// inputs are base + beta · linear + beta² · quadratic. `quadratic` may be empty.
struct Path {
  ConstRows base, linear, quadratic;
  float beta, next_beta;
};

/// The parts of a log-sum-exp: the greatest x, and the sum of exp(x - peak).
struct Exponentials {
  double peak, sum;
};

/// Describes count and bounded units. Given its field, such a unit is a mixture of a normal that is
/// truncated to an interval (the segment) and a few point masses outside it (the atoms). The table
/// has a column for each unit, and the rows that `Row` names.
struct Ordering {
  static constexpr int kMostAtoms = 8;
  static constexpr float kAbsent = -1e30F;  ///< The log-measure of an atom that a unit lacks.
  /// For counts (`is_lattice`), the segment holds only the z for which u + bend · u² is an integer,
  /// where u = center + scale · z. kStep is the spacing of those points at the segment's low end,
  /// and kShrinking the fraction by which it shrinks from one point to the next.
  enum Row : int {
    kStddev,
    kLow,
    kHigh,
    kStep,
    kShrinking,
    kCenter,
    kScale,
    kBend,
    kMostDrawn,
    kAtoms
  };
  /// An atom's weight is exp(measure + learned / temperature) times the unnormalised normal density
  /// at its position.
  enum OfAtom : int { kPosition, kMeasure, kLearned };
  __attribute__((always_inline)) static constexpr int atom(int k, OfAtom what) {
    return kAtoms + 3 * k + what;
  }

  ConstRows table;
  int atoms;
  bool is_lattice;
};

/// A matrix of doubles as Eigen stores it. It has no padding.
template <class T>
struct ColumnMajor {
  T* data;
  std::ptrdiff_t rows, cols, stride;
};
template <class T>
ColumnMajor(T*, std::ptrdiff_t, std::ptrdiff_t, std::ptrdiff_t) -> ColumnMajor<T>;

struct Kernels {
  const char* name;

  /// out = base + x · matrix, at the cost of x's non-zero entries. `base` may be `out`, or empty
  /// for zero. `matrix` has no row list. Each sum runs in order, so sparsity never changes its
  /// bits.
  void (*product)(Rows out, ConstRows base, ConstRows x, ConstRows matrix);
  /// The same for binary x. `tabulate` uses look-up tables of partial sums, which is faster from
  /// about kRowsToTabulate rows on. It rounds differently, so the choice must not depend on the
  /// number of threads.
  void (*bit_product)(Rows out, ConstRows base, Bits x, ConstRows matrix, bool tabulate);
  void (*transpose)(Rows out, ConstRows x);

  // In the rest, `out` may be one of the operands.

  /// out = sigmoid(x + offset); `offset` may be empty.
  void (*sigmoid)(Rows out, ConstRows x, ConstRows offset);

  // One kind of unit each. Where the padded `mask` is 0, out = x; null stands for all ones.

  /// sigmoid(x).
  void (*binary_means)(Rows out, ConstRows x, const float* mask);
  /// Bernoulli(sigmoid(x / temperature)).
  void (*sample_binary)(Rows out, ConstRows x, const float* mask, float temperature, Draw draw);
  /// Normal(x, temperature · stddev²), for a padded `stddev` that is 0 for other units.
  void (*sample_gaussian)(Rows out, ConstRows x, const float* stddev, float temperature, Draw draw);
  /// For count and bounded units with the fields x: their means or variances, and draws.
  void (*ordered_moments)(Rows out, ConstRows x, const float* mask, const Ordering& ordering,
                          bool variances);
  void (*sample_ordered)(Rows out, ConstRows x, const float* mask, const Ordering& ordering,
                         float temperature, Draw draw);
  /// exp(x), which saturates.
  void (*exponentials)(Rows out, ConstRows x, const float* mask);

  /// The states that `sample_binary` gives for the same draw.
  void (*sample_bits)(Bits out, ConstRows x, float temperature, Draw draw);
  std::int64_t (*count_bits)(Bits x);
  /// Copies the entries of `observed` that are not NaN.
  void (*clamp)(Rows out, ConstRows observed);
  /// out = x_weight · x + y_weight · y.
  void (*mix)(Rows out, float x_weight, ConstRows x, float y_weight, ConstRows y);
  /// out = x · y, entry by entry.
  void (*multiply)(Rows out, ConstRows x, ConstRows y);
  /// Adds every row of x to `sum`, in order.
  void (*add_rows)(float* sum, ConstRows x);
  /// The same for the rows of x · y, entry by entry.
  void (*add_row_products)(float* sum, ConstRows x, ConstRows y);
  /// out += lagged[k] · weights[k], entry by entry, for each row k of `weights` in order. This is
  /// an autoregression of each column on its own past.
  void (*add_weighted_lags)(Rows out, const ConstRows* lagged, ConstRows weights);
  /// out[i] = |row i of x|².
  void (*squared_norms)(float* out, ConstRows x);

  /// Adds weights · ((x - mean)² - (y - mean)²), entry by entry, for every row in order, to `sum`.
  void (*add_square_differences)(float* sum, ConstRows x, ConstRows y, ConstRows mean,
                                 ConstRows weights);
  /// out = (x - center) / scale in double precision, for arrays that need no padding.
  void (*standardise_floats)(float* out, const float* x, const double* center, const double* scale,
                             std::ptrdiff_t count);
  void (*standardise_doubles)(float* out, const double* x, const double* center,
                              const double* scale, std::ptrdiff_t count);

  /// One step of Adam, or of momentum if `second` is empty. `first` and `second` are the gradient's
  /// running moments. Returns false if a parameter would have passed the limit.
  bool (*ascend)(Rows parameters, ConstRows gradient, Rows first, Rows second, const Step& step);

  /// Samples binary units at `beta`, and adds to work[i] the log importance weight of the step:
  /// states · (inputs at next_beta - inputs at beta).
  void (*sample_on_path)(Bits out, double* work, const Path& path, Draw draw);

  // A `table` has no row list, and arrays with an entry per column of it are padded.

  /// out[c] += sum over u of softplus(offsets[u] + scales[c] · table[u][c]) - max(offsets[u], 0).
  /// Null scales are 1.
  void (*softplus_sums)(double* out, const float* offsets, ConstRows table, const float* scales);
  /// out[u] += sum over c of weights[c] · sigmoid(offsets[u] + table[u][c]).
  void (*weighted_sigmoids)(double* out, const float* offsets, ConstRows table,
                            const float* weights);
  /// For the count or bounded units at `places`, where field / temperature is offsets[u] +
  /// table[u][c] in state c. The first adds their log-normalisers to out[c], each less (offsets[u]
  /// · temperature)² / (2 · variance), which is the same in all states. The second adds E[z] and
  /// E[z²], weighted over the states, to first[u] and second[u].
  void (*ordered_log_sums)(double* out, const Ordering& ordering, const int* places,
                           const float* offsets, ConstRows table, float temperature);
  void (*ordered_weighted_moments)(double* first, double* second, const Ordering& ordering,
                                   const int* places, const float* offsets, ConstRows table,
                                   const float* weights, float temperature);
  /// out[c] += sum over u of log(off[u] + on[u] · table[u][c]). The product of `factors_in_range`
  /// such terms must fit in a float.
  void (*add_log_products)(float* out, const float* off, const float* on, ConstRows table,
                           int factors_in_range);
  /// out[s] = sum of form[j · stride + k] over the set bits k <= j of s, for every s < 2^bits.
  void (*quadratic_table)(double* out, const double* form, int stride, int bits);
  /// Replaces each x by exp(x - peak), to single precision. `count` is a multiple of kPad.
  Exponentials (*exponentiate)(double* values, int count);

  // See support/linear_algebra.hpp.

  /// out = left · right, where `out` is neither of them.
  void (*double_product)(ColumnMajor<double> out, ColumnMajor<const double> left,
                         ColumnMajor<const double> right);
  /// Replaces the lower triangle by its Cholesky factor. False if there is none.
  bool (*cholesky)(ColumnMajor<double> matrix);
  /// columns = lower⁻¹ · columns.
  void (*solve_lower)(ColumnMajor<const double> lower, ColumnMajor<double> columns);
};

constexpr int kRowsToTabulate = 24;

/// The best set that this processor runs, unless TRBM_KERNELS names another.
const Kernels& active();

}  // namespace trbm::kernels
