#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "kernels/rounded.hpp"
#include "support/buffer.hpp"
#include "support/job.hpp"

namespace trbm::core {

using kernels::Fields;
using kernels::Form;
using kernels::Role;

inline const kernels::RoundedKernels& rounded_ops() { return kernels::active_rounded(); }

/// A borrowed float32 matrix and its quantised copy in 16 or 8 bits; see kernels/rounded.hpp. Rows
/// for which the copy would be no faster are multiplied in float32. No row's result depends on the
/// others.
class RoundedMatrix {
 public:
  /// Views of some columns start at a multiple of this.
  static constexpr int kAlignment = kernels::kLineUnits;

  /// Whether a product with such a matrix, or one that gives its gradient, gains by rounding.
  static bool pays(Form form, int rows, int cols);

  /// A matrix that is always multiplied in float32.
  RoundedMatrix() = default;
  /// For Form::sums, `ones` is the expected fraction of ones if rows come in large batches, and
  /// empty if they come a few at a time. It selects the memory layout and changes no result.
  RoundedMatrix(Form form, int most_rows, int cols, std::optional<double> ones,
                Role role = Role::weights);
  /// For Form::sums with many dense rows: makes `round` also fill look-up tables of partial sums,
  /// if the matrix is small and not tiled.
  void keep_tables();
  /// For a square matrix of quads: keeps the diagonal in float32, so that its large entries do not
  /// coarsen the quantisation steps.
  void spare_diagonal() { diagonal_ = Buffer(1, width_); }

  /// Borrows `matrix`, which is not rounded until `round` has been called.
  void assign(ConstRows matrix);
  /// Quantises the matrices, on the job's threads or, if `job` is null, on the calling thread.
  static void round(std::span<RoundedMatrix* const> matrices, Job* job);

  /// The variance that 8-bit quantisation adds to an entry of x · matrix is per_squared_step · (x's
  /// step)² + per_squared_norm · |x|².
  struct Noise {
    float per_squared_step = 0, per_squared_norm = 0;
  };
  /// The largest of each coefficient over the columns, after column j's is multiplied by
  /// weights[j].
  Noise noise(const float* weights) const;
  /// Rows that need a quantisation step above `coarsest` are multiplied in float32.
  void limit_steps(float coarsest) { coarsest_step_ = coarsest; }

  /// out = base + x · matrix. `base` may be `out`, or empty for zero.
  void multiply(Rows out, ConstRows base, ConstRows x) const;
  /// Only for sums.
  void multiply(Rows out, ConstRows base, Bits x) const;
  /// out = base + source' · matrix, from the source's column `first_unit` and the matrix's
  /// `first_col` on. Both are rounded, in one form. `scratch` has out's rows and kMostDepth / 2
  /// columns.
  void multiply(Rows out, ConstRows base, const RoundedMatrix& source, int first_unit,
                int first_col, Buffer& scratch) const;

  /// Whether sums stay small enough for `sample`.
  bool gives_fields() const { return gives_fields_; }
  /// RoundedKernels::sample_layer.
  void sample(Bits out, const kernels::FieldSum& fields, Bits x, Draw draw,
              std::int32_t* drives = nullptr) const;

  int rows() const { return matrix_.rows; }
  bool is_in(Form form) const { return rounded_ && form_ == form; }
  bool can_round() const { return !totals_.empty(); }

 private:
  bool is_bits() const { return form_ == Form::sums && role_ == Role::source; }
  bool by_rows() const { return form_ == Form::sums && !tiled_; }
  int stripes() const;
  void round_part(int task);
  void add_diagonal(Rows out, ConstRows x, int first_row, std::span<const int> left) const;
  Bits bits(int first_row, int first_col, int cols) const;
  void multiply_part(Rows out, ConstRows base, ConstRows x, int first_row) const;
  void multiply_part(Rows out, ConstRows base, Bits x, int first_row, int first_col) const;
  kernels::Packed part(int first_row, int first_col, int cols) const;

  Form form_ = Form::sums;
  Role role_ = Role::weights;
  bool tiled_ = false, rounded_ = false, gives_fields_ = false;
  int depth_ = kernels::kMostDepth;  ///< Each block of this many rows has its own steps.
  int width_ = 0;                    ///< Columns, padded.
  int stride_ = 0;
  float coarsest_step_ = kernels::Packed{}.coarsest_step;
  std::size_t lines_per_part_ = 0;
  ConstRows matrix_;
  Buffer diagonal_;
  int table_bits_ = 0;
  std::vector<kernels::Line> lines_, tables_;
  std::vector<std::uint32_t> words_;
  std::vector<float> steps_, squares_;
  std::vector<std::int16_t> factors_;
  std::vector<std::int32_t> totals_;
  std::vector<int> largest_factors_;  ///< Per part and stripe.
};

class FieldBuffer {
 public:
  FieldBuffer() = default;
  FieldBuffer(int rows, int cols)
      : cols_(cols), stride_((cols - 1) / kernels::kLineUnits + 1), lines_(rows * stride_) {}

  Fields top(int count) { return {lines_.data(), stride_, count, cols_}; }

 private:
  int cols_ = 0;
  std::ptrdiff_t stride_ = 0;
  std::vector<kernels::Line> lines_;
};

}  // namespace trbm::core
