#include "support/rounded_matrix.hpp"

#include <algorithm>
#include <array>

namespace trbm::core {
namespace {

constexpr int kStripeColumns = 256;
/// For a matrix with a side shorter than this, quantising real rows takes longer than it saves.
constexpr int kLeastRealSide = 32;

/// Whether the AMX layout is faster. Reading results out of its tiles has a fixed cost, about that
/// of adding 6 matrix rows or multiplying 96.
bool tiles_pay(Form form, int rows, std::optional<double> ones) {
  return form == Form::sums ? ones.value_or(0) * rows > 6 + rows / 16.0 : rows > 96;
}

int count_parts(int total, int each) { return (total + each - 1) / each; }

template <class T>
kernels::View<T> rows_if_any(kernels::View<T> view, int first, int count) {
  return view.data != nullptr ? view.slice(first, count) : view;
}

template <class F>
void for_row_blocks(int rows, const F& block) {
  for (int first = 0; first < rows; first += kernels::kMostRoundedRows) {
    block(first, std::min(kernels::kMostRoundedRows, rows - first));
  }
}

}  // namespace

bool RoundedMatrix::pays(Form form, int rows, int cols) {
  return form == Form::sums || std::min(rows, cols) >= kLeastRealSide;
}

RoundedMatrix::RoundedMatrix(Form form, int most_rows, int cols, std::optional<double> ones,
                             Role role)
    : form_(form),
      role_(role),
      depth_(kernels::kMostDepth / (role == Role::weights && form != Form::pairs ? 1 : 2)),
      width_(count_parts(cols, kAlignment) * kAlignment) {
  if (role == Role::weights && !pays(form, most_rows, cols)) return;
  const int parts = count_parts(most_rows, depth_), rows = std::min(most_rows, depth_);
  totals_.resize(static_cast<std::size_t>(parts) * width_);
  if (is_bits()) {
    stride_ = count_parts(rows, 32);
    words_.resize(totals_.size() * stride_);
    return;
  }
  tiled_ = rounded_ops().has_tiles && tiles_pay(form, rows, ones);
  // Odd strides spread over the cache's sets.
  stride_ = kernels::count_lines(form, tiled_, rows, width_) | 1;
  lines_per_part_ = static_cast<std::size_t>(stride_) * (by_rows() ? rows : width_ / kernels::kPad);
  lines_.resize(parts * lines_per_part_ + kernels::kSpareLines);
  steps_.resize(totals_.size());
  factors_.resize(steps_.size());
  squares_.resize(steps_.size());
  largest_factors_.resize(static_cast<std::size_t>(parts) * stripes());
}

void RoundedMatrix::keep_tables() {
  constexpr int kFewestBits = 5, kMostBits = 8, kMostLines = 5 * 1024;
  static_assert(kernels::kMostTabledColumns <= kStripeColumns);
  if (tiled_ || width_ > kernels::kMostTabledColumns || std::ssize(totals_) > width_) return;
  const auto rows = static_cast<int>(lines_per_part_) / stride_;
  for (int bits = kMostBits; bits >= kFewestBits && table_bits_ == 0; --bits) {
    const int tables = rows / 64 * count_parts(64, bits) + count_parts(rows % 64, bits);
    const int lines = tables * (width_ / kAlignment) << bits;
    if (lines > kMostLines) continue;
    table_bits_ = bits;
    tables_.resize(lines);
  }
}

int RoundedMatrix::stripes() const { return count_parts(width_, kStripeColumns); }

void RoundedMatrix::assign(ConstRows matrix) {
  matrix_ = matrix;
  rounded_ = gives_fields_ = false;
}

kernels::Packed RoundedMatrix::part(int first_row, int first_col, int cols) const {
  assert(first_row % depth_ == 0 && first_col % (by_rows() ? kAlignment : kernels::kPad) == 0);
  const std::size_t index = first_row == 0 ? 0 : first_row / depth_,
                    column = index * width_ + first_col;
  const int line = by_rows() ? first_col / kAlignment : first_col / kernels::kPad * stride_;
  auto& self = const_cast<RoundedMatrix&>(*this);  // Only `round` writes through the view.
  return {form_,
          std::min(depth_, rows() - first_row),
          cols,
          tiled_,
          &self.lines_[index * lines_per_part_ + line],
          stride_,
          &self.steps_[column],
          &self.factors_[column],
          &self.totals_[column],
          &self.squares_[column],
          coarsest_step_,
          diagonal_.rows() > 0 ? first_row - first_col : kernels::kNoDiagonal,
          table_bits_ > 0 ? self.tables_.data() : nullptr,
          table_bits_};
}

Bits RoundedMatrix::bits(int first_row, int first_col, int cols) const {
  const std::size_t column = static_cast<std::size_t>(first_row / depth_) * width_ + first_col;
  return {const_cast<std::uint32_t*>(&words_[column * stride_]), stride_, cols,
          std::min(depth_, rows() - first_row)};
}

void RoundedMatrix::round_part(int task) {
  const int index = task / stripes(), row = index * depth_, col = task % stripes() * kStripeColumns;
  const ConstRows some = matrix_.slice(row, std::min(depth_, rows() - row))
                             .columns(col, std::min(kStripeColumns, matrix_.cols - col));
  if (is_bits()) {
    return rounded_ops().transpose_bits(
        bits(row, col, some.cols), &totals_[static_cast<std::size_t>(index) * width_ + col], some);
  }
  largest_factors_[task] = rounded_ops().pack(part(row, col, some.cols), some, role_);
  if (table_bits_ > 0) rounded_ops().fill_tables(part(0, 0, some.cols));
  const int end = diagonal_.rows() > 0 ? std::min(row + some.rows, col + some.cols) : 0;
  for (int i = std::max(row, col); i < end; ++i) diagonal_.all().data[i] = matrix_.row(i)[i];
}

void RoundedMatrix::round(std::span<RoundedMatrix* const> matrices, Job* job) {
  const auto tasks_of = [](const RoundedMatrix* one) -> std::size_t {
    return one->can_round() ? count_parts(one->rows(), one->depth_) * one->stripes() : 0;
  };
  const auto run = [&](std::size_t task, int /*worker*/) {
    auto next = matrices.begin();
    for (; task >= tasks_of(*next); ++next) task -= tasks_of(*next);
    (*next)->round_part(static_cast<int>(task));
  };
  std::size_t tasks = 0;
  for (RoundedMatrix* one : matrices) {
    tasks += tasks_of(one);
    one->rounded_ = one->can_round();
  }
  if (job != nullptr && tasks > 0) job->parallel_for_whole(tasks, run);
  for (std::size_t task = 0; task < tasks && job == nullptr; ++task) run(task, 0);
  for (RoundedMatrix* one : matrices) {
    one->gives_fields_ = one->form_ == Form::sums &&
                         one->largest_factors_.size() == static_cast<std::size_t>(one->stripes()) &&
                         one->rounded_ &&
                         std::ranges::max(one->largest_factors_) <= kernels::kLargestFactor;
  }
}

RoundedMatrix::Noise RoundedMatrix::noise(const float* weights) const {
  assert(is_in(Form::quads) && role_ == Role::weights);
  Noise worst;
  for (int j = 0; j < matrix_.cols; ++j) {
    float squares = 0, step = 0;
    for (std::size_t i = j; i < steps_.size(); i += width_) {
      squares += squares_[i];
      step = std::max(step, steps_[i]);
    }
    // Stochastic rounding adds a variance of step² / 6 on average.
    const float weight = weights[j] / 6;
    worst = {std::max(worst.per_squared_step, weight * squares),
             std::max(worst.per_squared_norm, weight * step * step)};
  }
  return worst;
}

void RoundedMatrix::multiply(Rows out, ConstRows base, ConstRows x) const {
  if (!rounded_) return ops().product(out, base, x, matrix_);
  for (int k = 0; k < x.cols; k += depth_) {
    multiply_part(out, k == 0 ? base : out, x.columns(k, std::min(depth_, x.cols - k)), k);
  }
}

void RoundedMatrix::multiply_part(Rows out, ConstRows base, ConstRows x, int first_row) const {
  const ConstRows exact = matrix_.slice(first_row, x.cols);
  const kernels::Packed packed = part(first_row, 0, out.cols);
  for_row_blocks(out.rows, [&](int first, int count) {
    using List = std::array<int, kernels::kMostRoundedRows>;
    List left, of_out, of_base, of_x;
    const int n = rounded_ops().product(out.slice(first, count), rows_if_any(base, first, count),
                                        x.slice(first, count), packed, left.data());
    add_diagonal(out.slice(first, count), x.slice(first, count), first_row,
                 std::span(left).first(n));
    if (n == 0) return;
    const auto those = [&](auto view, List& places) {
      for (int i = 0; i < n; ++i) {
        places[i] = view.index != nullptr ? view.index[first + left[i]] : first + left[i];
      }
      return decltype(view){view.data, view.stride, n, view.cols, places.data()};
    };
    ops().product(those(out, of_out), those(base, of_base), those(x, of_x), exact);
  });
}

void RoundedMatrix::add_diagonal(Rows out, ConstRows x, int first_row,
                                 std::span<const int> left) const {
  for (int i = 0; i < out.rows && diagonal_.rows() > 0; ++i) {
    if (std::ranges::binary_search(left, i)) continue;
    const ConstRows source = x.slice(i, 1);
    ops().add_weighted_lags(out.slice(i, 1).columns(first_row, x.cols), &source,
                            diagonal_.all().columns(first_row, x.cols));
  }
}

void RoundedMatrix::multiply(Rows out, ConstRows base, Bits x) const {
  assert(rounded_ && form_ == Form::sums);
  for (int k = 0; k < x.cols; k += depth_) {
    const Bits some{x.data + k / 32, x.stride, x.rows, std::min(depth_, x.cols - k), x.index};
    multiply_part(out, k == 0 ? base : out, some, k, 0);
  }
}

void RoundedMatrix::multiply_part(Rows out, ConstRows base, Bits x, int first_row,
                                  int first_col) const {
  for_row_blocks(out.rows, [&](int first, int count) {
    rounded_ops().bit_product(out.slice(first, count), rows_if_any(base, first, count),
                              x.slice(first, count), part(first_row, first_col, out.cols));
  });
}

void RoundedMatrix::multiply(Rows out, ConstRows base, const RoundedMatrix& source, int first_unit,
                             int first_col, Buffer& scratch) const {
  assert(rounded_ && source.rounded_ && source.form_ == form_ && source.rows() == rows());
  for (int k = 0; k < rows(); k += depth_, base = out) {
    if (!source.is_bits()) {
      rounded_ops().outer_product(out, base, source.part(k, first_unit, out.rows),
                                  part(k, first_col, out.cols));
      continue;
    }
    const Bits bits = source.bits(k, first_unit, out.rows);
    multiply_part(out, base, bits, k, first_col);

    const auto grey =
        std::span(source.totals_)
            .subspan(static_cast<std::size_t>(k / depth_) * source.width_ + first_unit, out.rows);
    if (std::ranges::count(grey, 0) == out.rows) continue;
    const Rows by_unit = scratch.reshaped(out.rows, bits.cols);
    ops().transpose(by_unit, source.matrix_.slice(k, bits.cols).columns(first_unit, out.rows));
    for (int i = 0; i < out.rows; ++i) {
      if (grey[i] == 0) row_of(by_unit, i) = 0;
    }
    ops().product(out, out, by_unit, matrix_.slice(k, bits.cols).columns(first_col, out.cols));
  }
}

void RoundedMatrix::sample(Bits out, const kernels::FieldSum& fields, Bits x, Draw draw,
                           std::int32_t* drives) const {
  if (out.rows <= kernels::kMostRoundedRows) {
    return rounded_ops().sample_layer(out, fields, x, part(0, 0, out.cols), draw, drives);
  }
  for_row_blocks(out.rows, [&](int first, int count) {
    rounded_ops().sample_layer(out.slice(first, count),
                               {rows_if_any(fields.outer, first, count),
                                rows_if_any(fields.inner, first, count), fields.beta},
                               x.slice(first, count), part(0, 0, out.cols),
                               {draw.keys + first, draw.counter},
                               drives != nullptr ? drives + first : nullptr);
  });
}

}  // namespace trbm::core
