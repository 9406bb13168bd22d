/// The kinds of column, as a table.
#pragma once

#include <memory>
#include <vector>

#include "trbm/parameters.hpp"

namespace trbm::core {

class Units;

/// All facts about a kind that need no model. Its own file defines its row.
struct UnitKind {
  Unit unit;
  char letter;            ///< In the model file.
  float lowest, highest;  ///< Of its values, in the model's units.
  const char* why_not;    ///< Follows a value beyond them, in the refusal.
  bool standardised;      ///< Whether it is read as (v - center) / scale.
  /// Whether a change of the field only moves its distribution along, by as much. Sums over such
  /// units have a closed form.
  bool follows_field;
  bool often_zero;
  /// For the listed places of a row of `width`.
  std::unique_ptr<Units> (*make)(std::vector<int> places, int width);
};

extern const UnitKind kBinary, kGaussian;

const UnitKind& kind_of(Unit unit);
/// Refuses an unknown one.
const UnitKind& kind_with_letter(char letter);

/// One kind per column, from one per column, one for all, or none for binary.
std::vector<Unit> unit_per_column(const std::vector<Unit>& given, int n);

}  // namespace trbm::core
