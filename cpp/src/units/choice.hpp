/// Columns that suit the training data.
#pragma once

#include <vector>

#include "data/survey.hpp"
#include "units/columns.hpp"

namespace trbm::core {

/// Decides each column's kind unless `units` gives it, and standardises the real ones.
Columns choose_columns(const ColumnStatistics& columns, const std::vector<Unit>& units,
                       const Data& data);
/// Standardises only the inputs that are far from unit scale, so that links read the rest as given.
Columns choose_inputs(const ColumnStatistics& columns);

}  // namespace trbm::core
