#include "data/frames.hpp"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "kernels/kernels.hpp"
#include "support/require.hpp"

namespace trbm::core {
namespace {

/// Calls `f` with a value of the frames' scalar type.
template <class F>
void with_scalar(Scalar scalar, const F& f) {
  switch (scalar) {
    case Scalar::float32:
      return f(float{});
    case Scalar::float64:
      return f(double{});
    case Scalar::uint8:
      return f(std::uint8_t{});
    case Scalar::int8:
      return f(std::int8_t{});
    case Scalar::uint16:
      return f(std::uint16_t{});
    case Scalar::int16:
      return f(std::int16_t{});
    case Scalar::int32:
      return f(std::int32_t{});
    case Scalar::int64:
      return f(std::int64_t{});
  }
  throw std::invalid_argument("the frames have an unknown scalar type");
}

/// Writes `convert(column, value)` for every column of frame t.
template <class Out, class Convert>
void convert_frame(const Frames& frames, std::size_t t, Out* out, const Convert& convert) {
  with_scalar(frames.scalar, [&]<class T>(T) {
    const T* values = static_cast<const T*>(frames.values);
    const auto cols = static_cast<std::ptrdiff_t>(frames.cols);
    if (frames.row_starts == nullptr) {
      const T* frame = values + static_cast<std::ptrdiff_t>(t) * frames.row_stride;
      const std::ptrdiff_t step = frames.col_stride;
      if (step == 1) {  // Spelled out so that it is vectorised.
        for (std::ptrdiff_t i = 0; i < cols; ++i) out[i] = convert(i, frame[i]);
      } else {
        for (std::ptrdiff_t i = 0; i < cols; ++i) out[i] = convert(i, frame[i * step]);
      }
      return;
    }
    // Duplicate entries of a sparse matrix are summed before conversion, in a per-thread buffer.
    thread_local std::vector<double> sums;
    sums.assign(frames.cols, 0);
    double* frame = sums.data();
    for (std::int64_t entry = frames.row_starts[t]; entry < frames.row_starts[t + 1]; ++entry) {
      frame[frames.columns[entry]] += static_cast<double>(values[entry]);
    }
    for (std::ptrdiff_t i = 0; i < cols; ++i) out[i] = convert(i, frame[i]);
  });
}

void check_sparse(const Frames& frames, const Origin& origin) {
  const std::int64_t* starts = frames.row_starts;
  const bool ordered = starts[0] >= 0 && std::is_sorted(starts, starts + frames.rows + 1) &&
                       std::cmp_less_equal(starts[frames.rows], frames.entries);
  require(ordered, origin.name(), " is a sparse matrix whose row starts are out of order or range");
  if (starts[0] == starts[frames.rows]) return;
  require(frames.values != nullptr && frames.columns != nullptr, origin.name(), " has no values");
  const bool within =
      std::all_of(frames.columns + starts[0], frames.columns + starts[frames.rows],
                  [&](std::int32_t i) { return i >= 0 && std::cmp_less(i, frames.cols); });
  require(within, origin.name(), " is a sparse matrix with a column index out of range");
}

}  // namespace

std::string Origin::name() const { return number < 0 ? what : message(what, ' ', number); }

std::string Origin::column(std::size_t i) const {
  if (column_names == nullptr || i >= column_names->size()) return message("column ", i);
  return message("column '", (*column_names)[i], "'");
}

void check_frames(const Frames& frames, std::size_t cols, const Origin& origin) {
  if (frames.rows == 0) return;
  if (frames.cols != cols) {
    throw std::invalid_argument(
        message(origin.name(), " has ", frames.cols, " columns, but ", cols, " are expected"));
  }
  if (frames.row_starts != nullptr) {
    check_sparse(frames, origin);
  } else if (frames.values == nullptr && cols > 0) {
    throw std::invalid_argument(message(origin.name(), " has no values"));
  }
}

void check_data(const Data& data, std::size_t n_visible, std::size_t n_inputs) {
  require(data.n_frames() > 0, "the data has no frames");
  require(n_inputs > 0 || data.inputs.empty(),
          "inputs were given, but the model has no input links");
  require(n_inputs == 0 || !data.inputs.empty(), "the model needs inputs, with ", n_inputs,
          " columns");
  require(n_inputs == 0 || data.inputs.size() == data.sequences.size(), "there are ",
          data.sequences.size(), " sequences, but inputs for ", data.inputs.size());
  for (std::size_t s = 0; s < data.sequences.size(); ++s) {
    check_frames(data.sequences[s], n_visible, Origin::of(data, s));
    if (n_inputs == 0) continue;
    require(data.inputs[s].rows == data.sequences[s].rows, "sequence ", s, " has ",
            data.sequences[s].rows, " frames, but its inputs have ", data.inputs[s].rows);
    check_frames(data.inputs[s], n_inputs, Origin::of_inputs(s));
  }
}

void read_raw(const Frames& frames, std::size_t t, double* out) {
  convert_frame(frames, t, out,
                [](std::ptrdiff_t, auto value) { return static_cast<double>(value); });
}

void read_scaled(const Frames& frames, std::size_t t, const double* center, const double* scale,
                 float* out) {
  if (center == nullptr) {
    return convert_frame(frames, t, out,
                         [](std::ptrdiff_t, auto value) { return static_cast<float>(value); });
  }
  if (frames.row_starts == nullptr && frames.col_stride == 1) {
    const std::ptrdiff_t first = static_cast<std::ptrdiff_t>(t) * frames.row_stride;
    const auto cols = static_cast<std::ptrdiff_t>(frames.cols);
    if (frames.scalar == Scalar::float32) {
      const float* frame = static_cast<const float*>(frames.values) + first;
      return kernels::active().standardise_floats(out, frame, center, scale, cols);
    }
    if (frames.scalar == Scalar::float64) {
      const double* frame = static_cast<const double*>(frames.values) + first;
      return kernels::active().standardise_doubles(out, frame, center, scale, cols);
    }
  }
  convert_frame(frames, t, out, [=](std::ptrdiff_t i, auto value) {
    return static_cast<float>((static_cast<double>(value) - center[i]) / scale[i]);
  });
}

}  // namespace trbm::core
