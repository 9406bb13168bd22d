/// Products and Gibbs sweeps in quantised ("rounded") arithmetic, with 16-bit and 8-bit integers.
///
/// Each column of a matrix has its own quantisation step, coarse enough that no sum can overflow.
/// Integer sums are exact, so a result does not depend on the algorithm, on the other rows of a
/// call or on the instruction set. A pair is two 16-bit entries that one instruction multiplies and
/// adds (as vpmaddwd does), and a quad is four 8-bit entries (vpdpbusd).
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "kernels/kernels.hpp"

namespace trbm::kernels {

/// How a matrix is rounded, which follows from the rows that it will multiply.
enum class Form : std::uint8_t {
  sums,   ///< 16-bit entries for binary rows. Their sums also fit 16 bits.
  pairs,  ///< 16-bit entries for real rows, which are rounded to 14 bits.
  quads,  ///< 8-bit entries for real rows, which are rounded to 7 bits.
};

/// What a matrix is used for. A gradient is source' · differences, summed over the frames of a
/// batch, where `differences` are the data's statistics minus the model's.
enum class Role : std::uint8_t {
  weights,      ///< As quads, it and the rows that multiply it are rounded stochastically.
  differences,  ///< Dithered, so that a column's rounding errors cancel across its rows.
  source,       ///< The left operand, rounded like a row. With Form::sums it becomes Bits.
};

/// A cache line of 32 entries of 16 bits, or of 16 cells that each hold a pair or a quad.
struct alignas(64) Line {
  std::uint32_t cells[16];
};
constexpr int kLineUnits = 32;
/// Kernels prefetch this far past the end of a matrix.
constexpr int kSpareLines = 4;

/// The most rows of a rounded matrix, or half that for pairs; and the most rows of a call.
constexpr int kMostDepth = 1024, kMostRoundedRows = 128;
/// A tiled matrix (one laid out for Intel AMX) is padded to a multiple of this many rows.
constexpr int kTileDepth = 64;
/// The length of a run: this many rows of quads can be summed in 16 bits without overflow. See
/// rounded/short_sums.hpp.
constexpr int kRunRows = 32;

/// How many lines one row of the matrix takes, for untiled sums. In every other layout, how many a
/// stripe of 16 columns takes.
constexpr int count_lines(Form form, bool tiled, int rows, int cols) {
  const int each = form == Form::quads ? 4 : 2;
  if (tiled) return (rows + kTileDepth - 1) / kTileDepth * kTileDepth / each;
  if (form == Form::sums) return (cols + kLineUnits - 1) / kLineUnits;
  return (rows + each - 1) / each + (form == Form::quads ? (rows + kRunRows - 1) / kRunRows : 0);
}

constexpr int kNoDiagonal = -2 * kMostDepth;

/// A rounded matrix. The arrays have an entry per column, and are padded to whole lines.
struct Packed {
  Form form;
  int rows, cols;
  bool tiled;  ///< For RoundedKernels::has_tiles; see rounded/tiles.hpp.
  /// Each row or stripe (see count_lines) is contiguous, and they start `stride` lines apart.
  Line* lines;
  std::ptrdiff_t stride;
  float* steps;
  std::int16_t* factors;  ///< Sums: a column's sum times factor / 2^15 is a field.
  std::int32_t* totals;   ///< Quads: a column's sum. In a source, -1 if it has negatives, else 0.
  float* squares;         ///< Quads of weights: the squared norm of a column.
  /// Quads: `product` leaves out a row that needs a larger quantisation step than this.
  float coarsest_step = 1e38F;
  /// Quads of weights: entry (k, k + diagonal) is taken as zero, if there is one.
  int diagonal = kNoDiagonal;
  /// Optional look-up tables, for untiled sums of at most kMostTabledColumns columns. Every 64 rows
  /// are cut into groups of `table_bits`, and a group's table holds the sum of each subset of its
  /// rows.
  Line* tables = nullptr;
  int table_bits = 0;
};
constexpr int kMostTabledColumns = 256;

/// The log-odds of binary units in 16-bit fixed point, where 64 doubles the odds. `stride` counts
/// lines and `cols` units.
using Fields = View<Line>;
constexpr double kNatsPerField = 0.6931471805599453 / 64;
/// With larger factors, a sum could flip the sign of a field that has saturated at 16 bits.
constexpr int kLargestFactor = 1 << 14;

/// The terms of the fields outer + beta · (inner + x · matrix). Either `outer` or `inner` may be
/// empty.
struct FieldSum {
  Fields outer, inner;
  float beta = 1;  ///< At most 1.
};

struct RoundedKernels {
  const char* name;
  bool has_tiles;  ///< Whether it takes tiled matrices, which are faster with many dense rows.

  /// Rounds `matrix`, and returns the largest of its factors.
  int (*pack)(const Packed& out, ConstRows matrix, Role role);
  /// Fills the tables of a matrix that has been packed.
  void (*fill_tables)(const Packed& matrix);
  /// out = x', as bits. A column of x that is not binary becomes zero, and gets a non-zero entry in
  /// the padded array `grey`.
  void (*transpose_bits)(Bits out, std::int32_t* grey, ConstRows x);

  /// out = base + x · matrix, as in Kernels::product. It skips the rows that do not suit the form:
  /// for sums those that are not binary, and otherwise those that are very sparse or need too large
  /// a step. It lists them in `left` and returns their number.
  int (*product)(Rows out, ConstRows base, ConstRows x, const Packed& matrix, int* left);
  void (*bit_product)(Rows out, ConstRows base, Bits x, const Packed& matrix);
  /// out = base + source' · matrix, both pairs or both quads, and both tiled or neither.
  void (*outer_product)(Rows out, ConstRows base, const Packed& source, const Packed& matrix);

  void (*to_fields)(Fields out, ConstRows log_odds);
  /// Bernoulli(sigmoid(x / temperature)). A probability is right to 1%, down to 1e-9.
  void (*sample_bits)(Bits out, ConstRows x, float temperature, Draw draw);
  /// The same for units with these fields. The matrix has no factor above kLargestFactor. If the
  /// fields have both terms, drives[i] = states · (inner + x · matrix).
  void (*sample_layer)(Bits out, const FieldSum& fields, Bits x, const Packed& matrix, Draw draw,
                       std::int32_t* drives);
  void (*to_floats)(Rows out, Bits x);
};

/// Every kernel set that this processor can run, best first. All give identical results.
std::vector<const RoundedKernels*> runnable_rounded();
/// The kernel set that is chosen together with active().
const RoundedKernels& active_rounded();

}  // namespace trbm::kernels
