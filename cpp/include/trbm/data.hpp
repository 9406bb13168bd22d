/// Sequences going in, and matrices coming out.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace trbm {

/// A row-major matrix that owns its values.
template <class T>
struct Matrix {
  Matrix() = default;
  Matrix(std::size_t n_rows, std::size_t n_cols)
      : rows(n_rows), cols(n_cols), values(n_rows * n_cols) {}

  T* row(std::size_t i) { return values.data() + i * cols; }
  const T* row(std::size_t i) const { return values.data() + i * cols; }
  T& operator()(std::size_t i, std::size_t j) { return row(i)[j]; }
  const T& operator()(std::size_t i, std::size_t j) const { return row(i)[j]; }

  std::size_t rows = 0, cols = 0;
  std::vector<T> values;
};

enum class Scalar { float32, float64, uint8, int8, uint16, int16, int32, int64 };

template <class T>
constexpr Scalar scalar_of() {
  if constexpr (std::is_floating_point_v<T>) {
    static_assert(sizeof(T) <= 8, "frames cannot hold long double");
    return sizeof(T) == 4 ? Scalar::float32 : Scalar::float64;
  } else if constexpr (std::is_unsigned_v<T>) {
    static_assert(sizeof(T) <= 2, "frames hold unsigned integers of at most 16 bits");
    return sizeof(T) == 1 ? Scalar::uint8 : Scalar::uint16;
  } else if constexpr (sizeof(T) <= 2) {
    static_assert(std::is_integral_v<T>, "frames hold numbers");
    return sizeof(T) == 1 ? Scalar::int8 : Scalar::int16;
  } else {
    static_assert(std::is_integral_v<T>, "frames hold numbers");
    return sizeof(T) == 4 ? Scalar::int32 : Scalar::int64;
  }
}

/// A view of one sequence, frames × features, in which NaN means missing. The library reads it a
/// window at a time and neither copies nor changes it; the memory must outlive the call.
struct Frames {
  Frames() = default;

  /// Dense, row-major and contiguous. Set the strides afterwards for any other layout.
  template <class T>
  Frames(const T* data, std::size_t n_rows, std::size_t n_cols)
      : values(data),
        scalar(scalar_of<T>()),
        rows(n_rows),
        cols(n_cols),
        row_stride(static_cast<std::ptrdiff_t>(n_cols)) {}

  template <class T>
  Frames(const Matrix<T>& matrix) : Frames(matrix.values.data(), matrix.rows, matrix.cols) {}

  /// Compressed sparse rows: frame t holds entries `starts[t]` up to `starts[t + 1]` of `indices`
  /// and `data`, which are `n_entries` long. Entries of one cell add up.
  template <class T>
  static Frames sparse(const std::int64_t* starts, const std::int32_t* indices, const T* data,
                       std::size_t n_entries, std::size_t n_rows, std::size_t n_cols) {
    Frames frames(data, n_rows, n_cols);
    frames.row_starts = starts;
    frames.columns = indices;
    frames.entries = n_entries;
    return frames;
  }

  const void* values = nullptr;
  Scalar scalar = Scalar::float32;
  std::size_t rows = 0, cols = 0;
  std::ptrdiff_t row_stride = 0, col_stride = 1;  ///< In elements; dense frames only.
  const std::int64_t* row_starts = nullptr;       ///< Null for dense frames.
  const std::int32_t* columns = nullptr;
  std::size_t entries = 0;
};

/// Sequences of any lengths. Per-frame results hold their rows end to end, in this order.
struct Data {
  Data() = default;
  Data(Frames sequence) : sequences{sequence} {}
  template <class T>
  Data(const Matrix<T>& sequence) : sequences{Frames(sequence)} {}
  Data(std::vector<Frames> all) : sequences(std::move(all)) {}

  std::size_t n_frames() const {
    std::size_t total = 0;
    for (const Frames& sequence : sequences) total += sequence.rows;
    return total;
  }

  std::vector<Frames> sequences;
  std::vector<Frames> inputs;             ///< Known inputs: none, or one per sequence.
  std::vector<std::string> column_names;  ///< Optional; error messages use them.
};

}  // namespace trbm
