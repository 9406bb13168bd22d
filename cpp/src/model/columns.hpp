/// Between the user's units and the model's. Every frame that enters the core is checked here.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "trbm/data.hpp"
#include "trbm/parameters.hpp"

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

/// Refuses a malformed view, or one that has frames but not `cols` columns.
void check_frames(const Frames& frames, std::size_t cols, const Origin& origin);
/// The same for all sequences and their inputs; also refuses data with no frames at all.
void check_data(const Data& data, std::size_t n_visible, std::size_t n_inputs);

/// Frame t as it stands, for frames that passed check_frames.
void read_raw(const Frames& frames, std::size_t t, double* out);

/// One kind per column, from one per column, one for all, or none for binary.
std::vector<Unit> unit_per_column(const std::vector<Unit>& given, int n);

class Columns {
 public:
  Columns() = default;
  /// Binary columns have center 0 and scale 1. Known inputs are Gaussian and may not be missing.
  Columns(std::vector<Unit> units, std::vector<double> center, std::vector<double> scale,
          bool may_be_missing);

  int size() const { return static_cast<int>(units_.size()); }
  const std::vector<Unit>& units() const { return units_; }
  const std::vector<double>& center() const { return center_; }
  const std::vector<double>& scale() const { return scale_; }
  bool is_gaussian(int i) const { return units_[i] == Unit::gaussian; }
  bool any_gaussian() const { return n_gaussian_ > 0; }
  bool any_binary() const { return n_gaussian_ < size(); }

  /// Writes frame t in the model's units and returns how many entries are missing (NaN). Refuses
  /// infinities and binary values outside [0, 1]. The frames must have passed check_frames.
  int read(const Frames& frames, std::size_t t, const Origin& origin, float* out) const;

  template <class T>
  void to_user_units(const float* frame, T* out) const {
    for (int i = 0; i < size(); ++i) out[i] = static_cast<T>(center_[i] + scale_[i] * frame[i]);
  }

 private:
  [[noreturn]] void refuse(const Frames& frames, std::size_t t, int column,
                           const Origin& origin) const;

  std::vector<Unit> units_;
  std::vector<double> center_, scale_;
  std::vector<float> lowest_, highest_;
  int n_gaussian_ = 0;
  bool may_be_missing_ = true;
};

}  // namespace trbm::core
