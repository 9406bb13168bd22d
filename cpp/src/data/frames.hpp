/// The caller's frames, read in place.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "trbm/data.hpp"

namespace trbm::core {

/// Says, in an error message, where a frame came from.
struct Origin {
  static Origin of(const Data& data, std::size_t sequence) {
    return {"sequence", static_cast<std::ptrdiff_t>(sequence), &data.column_names};
  }
  static Origin of_inputs(std::size_t sequence) {
    return {"inputs of sequence", static_cast<std::ptrdiff_t>(sequence)};
  }

  std::string name() const;                 ///< Such as "sequence 3" or "prefix".
  std::string column(std::size_t i) const;  ///< Such as "column 2" or "column 'NO2'".

  const char* what;
  std::ptrdiff_t number = -1;
  const std::vector<std::string>* column_names = nullptr;
};

/// One sequence and its known inputs.
struct Recording {
  static Recording of(const Data& data, std::size_t s) {
    return {data.sequences[s], data.inputs.empty() ? Frames() : data.inputs[s], Origin::of(data, s),
            Origin::of_inputs(s)};
  }

  Frames frames, inputs;
  Origin origin, input_origin;
};

/// Refuses a malformed view, or one that has frames but not `cols` columns.
void check_frames(const Frames& frames, std::size_t cols, const Origin& origin);
/// The same for all sequences and their inputs; also refuses data with no frames at all.
void check_data(const Data& data, std::size_t n_visible, std::size_t n_inputs);

/// Copies frame t as doubles. The frames must have passed check_frames.
void read_raw(const Frames& frames, std::size_t t, double* out);
/// The same as (value - center) / scale. Null stands for 0 and 1.
void read_scaled(const Frames& frames, std::size_t t, const double* center, const double* scale,
                 float* out);

}  // namespace trbm::core
