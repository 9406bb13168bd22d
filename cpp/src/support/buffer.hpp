/// Eigen storage in the padded form that the kernels read.
#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <vector>

#include "kernels/kernels.hpp"

namespace trbm::core {

using kernels::Bits;
using kernels::ConstRows;
using kernels::Draw;
using kernels::Rows;

inline const kernels::Kernels& ops() { return kernels::active(); }

/// Floats per row. Strides that are multiples of 256 bytes would crowd a few cache sets.
constexpr int stride_for(int cols) {
  const int padded = (cols + kernels::kPad - 1) / kernels::kPad * kernels::kPad;
  return padded >= 128 && padded % 64 == 0 ? padded + kernels::kPad : padded;
}

/// Row i as an Eigen array, for work that is too light to need a kernel.
inline auto row_of(Rows rows, int i) { return Eigen::Map<Eigen::ArrayXf>(rows.row(i), rows.cols); }
inline auto row_of(ConstRows rows, int i) {
  return Eigen::Map<const Eigen::ArrayXf>(rows.row(i), rows.cols);
}

/// A view that has no row list, as an Eigen array.
template <class T>
auto array_of(kernels::View<T> rows) {
  using Array = Eigen::Array<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  using Mapped = std::conditional_t<std::is_const_v<T>, const Array, Array>;
  assert(rows.index == nullptr);
  return Eigen::Map<Mapped, 0, Eigen::OuterStride<>>(rows.data, rows.rows, rows.cols,
                                                     Eigen::OuterStride<>(rows.stride));
}

/// Casts to double. Eigen's own cast<double>() is slower with SSE, where it stalls on every half
/// vector.
template <class Floats>
auto widened(const Floats& values) {
  return values.unaryExpr([](float x) { return static_cast<double>(x); });
}

inline void copy(Rows out, ConstRows x) {
  assert(out.rows == x.rows && out.cols == x.cols);
  for (int i = 0; i < out.rows; ++i) row_of(out, i) = row_of(x, i);
}

inline void set_zero(Rows out) {
  for (int i = 0; i < out.rows; ++i) row_of(out, i).setZero();
}

// Eigen's expressions are compiled for the oldest processors. These are for the hot loops.
inline void add(Rows out, ConstRows x, ConstRows y) { ops().mix(out, 1, x, 1, y); }
inline void subtract(Rows out, ConstRows x, ConstRows y) { ops().mix(out, 1, x, -1, y); }
inline void scale(Rows out, float factor, ConstRows x) { ops().mix(out, factor, x, 0, x); }
/// Multiplies each column by its entry of a row.
inline void scale_columns(Rows out, ConstRows x, ConstRows factors) {
  ops().multiply(out, x, factors.repeat(0, out.rows));
}

/// One row: the sum of the rows of x, over `count`.
inline void average(Rows out, ConstRows x, int count) {
  set_zero(out);
  ops().add_rows(out.row(0), x);
  row_of(out, 0) /= static_cast<float>(count);
}

/// A cache optimisation for contiguous rows that are about to be overwritten; it may zero them.
/// Other cores hold copies of their cache lines, and across chiplets memset regains ownership of
/// those five times as fast as ordinary stores do.
inline void claim_for_writing(Rows rows) {
  constexpr std::size_t kMostCachedBytes = 1 << 20;
  const std::size_t bytes = sizeof(float) * rows.rows * rows.stride;
  if (bytes <= kMostCachedBytes) std::memset(rows.data, 0, bytes);
}

/// A matrix that starts as zeros.
class Buffer {
 public:
  Buffer() = default;
  Buffer(int rows, int cols) : values_(Storage::Zero(rows, stride_for(cols))), cols_(cols) {}

  int rows() const { return static_cast<int>(values_.rows()); }
  int cols() const { return cols_; }
  Rows all() { return {values_.data(), values_.cols(), rows(), cols_}; }
  ConstRows all() const { return {values_.data(), values_.cols(), rows(), cols_}; }
  Rows top(int count) { return all().slice(0, count); }
  ConstRows top(int count) const { return all().slice(0, count); }
  /// Views the same memory as a matrix that is no larger. Its contents, padding included, are not
  /// cleared.
  Rows reshaped(int rows, int cols) { return {values_.data(), stride_for(cols), rows, cols}; }

 private:
  using Storage = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

  Storage values_;
  int cols_ = 0;
};

class BitBuffer {
 public:
  BitBuffer() = default;
  BitBuffer(int rows, int cols)
      : words_(static_cast<std::size_t>(rows) * ((cols + 31) / 32)), cols_(cols) {}

  Bits top(int count) { return {words_.data(), (cols_ + 31) / 32, count, cols_}; }

 private:
  std::vector<std::uint32_t> words_;
  int cols_ = 0;
};

}  // namespace trbm::core
