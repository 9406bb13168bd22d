/// A layer's columns, of all kinds. Every frame that enters the core is checked here.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <vector>

#include "data/frames.hpp"
#include "units/units.hpp"

namespace trbm::core {

class Columns {
 public:
  /// Units that are copied with their owner.
  struct Group : std::unique_ptr<Units> {
    Group(std::unique_ptr<Units> units) : std::unique_ptr<Units>(std::move(units)) {}
    Group(const Group& other) : Group(other->clone()) {}
    Group& operator=(const Group& other) {
      reset(other->clone().release());
      return *this;
    }
  };

  Columns() = default;
  /// Kinds that are not standardised get center 0 and scale 1.
  Columns(std::vector<Unit> units, std::vector<double> center, std::vector<double> scale);
  /// Known inputs, which are real and may not be missing.
  static Columns of_inputs(std::vector<double> center, std::vector<double> scale);

  int size() const { return static_cast<int>(units_.size()); }
  const std::vector<Unit>& units() const { return units_; }
  const std::vector<double>& center() const { return center_; }
  const std::vector<double>& scale() const { return scale_; }
  /// One for each kind that the layer has.
  const std::vector<Group>& groups() const { return groups_; }
  const Units& group_of(int i) const { return *groups_[group_of_[i]]; }
  bool is(int i, Unit unit) const { return units_[i] == unit; }
  bool all(Unit unit) const { return groups_.size() == 1 && is(0, unit); }
  bool any(bool UnitKind::* trait) const {
    return std::ranges::any_of(groups_, [=](const Group& group) { return group->kind().*trait; });
  }
  /// The sum of a number per column, over the columns of one kind.
  double sum_over(Unit unit, const Eigen::ArrayXd& values) const;
  /// One row each: the gains, and 1 for the units that follow their field.
  ConstRows gains() const { return gains_.all(); }
  ConstRows followers() const { return followers_.all(); }

  /// Writes frame t in the model's units and returns how many entries are missing (NaN). Refuses
  /// values that a column cannot hold. The frames must have passed check_frames.
  int read(const Frames& frames, std::size_t t, const Origin& origin, float* out) const;
  template <class T>
  void to_user_units(const float* frame, T* out) const {
    for (int i = 0; i < size(); ++i) out[i] = static_cast<T>(center_[i] + scale_[i] * frame[i]);
  }
  /// What turns the log-density of a frame's observed entries into the user's units.
  double log_unit_change(const float* observed) const;
  /// The first binary column whose entry is neither 0, 1 nor missing, or -1.
  int first_grey(const float* observed) const;

  // Those of Units, over all kinds.

  void means(Rows out, ConstRows field) const;
  void variances(Rows out, ConstRows field) const;
  void sample(Rows out, ConstRows field, float temperature, Draw draw) const;
  double log_weight(const float* observed, const float* bias) const;
  void declare(Layout& layout);
  void refresh(const Eigen::VectorXf& values, int first, int count);

 private:
  [[noreturn]] void refuse(const Frames& frames, std::size_t t, int column,
                           const Origin& origin) const;

  std::vector<Unit> units_;
  std::vector<double> center_, scale_;
  std::vector<Group> groups_;
  std::vector<std::uint8_t> group_of_;
  std::vector<float> lowest_, highest_;
  Buffer gains_, followers_;
  bool may_be_missing_ = true;
};

constexpr const char* kWhyNotGrey =
    ", but only 0 and 1 have a likelihood in a binary column: round the data, or make the column "
    "Gaussian";

}  // namespace trbm::core
