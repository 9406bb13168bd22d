#include "units/choice.hpp"

#include <cmath>

#include "support/require.hpp"

namespace trbm::core {
namespace {

/// A column that varies by less than this share of its mean holds only rounding noise.
constexpr double kRoundingNoise = 1e-12;

bool is_constant(const ColumnStatistics& columns, int i) {
  return columns.stddev[i] <= kRoundingNoise * std::abs(columns.mean[i]);
}

double scale_of(const ColumnStatistics& columns, int i, const Origin& origin) {
  require(std::isfinite(columns.stddev[i]), origin.column(i), " of the ", origin.what,
          " has values too large to standardise");
  return is_constant(columns, i) ? std::max(1.0, 1e-6 * std::abs(columns.mean[i]))
                                 : columns.stddev[i];
}

}  // namespace

Columns choose_columns(const ColumnStatistics& columns, const std::vector<Unit>& units,
                       const Data& data) {
  const auto n = static_cast<int>(columns.count.size());
  const Origin origin{"data", -1, &data.column_names};
  const bool any_real = (columns.not_binary > 0).any();
  std::vector<Unit> kinds = unit_per_column(units, n);
  std::vector<double> scale(n);
  for (int i = 0; i < n; ++i) {
    require(columns.count[i] > 0, origin.column(i), " has no finite value to learn from");
    if (units.empty() && (columns.not_binary[i] > 0 || (any_real && is_constant(columns, i)))) {
      kinds[i] = Unit::gaussian;
    }
    scale[i] = scale_of(columns, i, origin);
  }
  return {kinds, {columns.mean.begin(), columns.mean.end()}, scale};
}

Columns choose_inputs(const ColumnStatistics& columns) {
  const auto n = static_cast<int>(columns.count.size());
  std::vector<double> center(n, 0), scale(n, 1);
  for (int i = 0; i < n; ++i) {
    const double stddev = columns.stddev[i];
    const bool near_unit = stddev >= 0.25 && stddev <= 3 && std::abs(columns.mean[i]) <= 2 * stddev;
    if (columns.not_binary[i] == 0 || near_unit) continue;
    center[i] = columns.mean[i];
    scale[i] = scale_of(columns, i, Origin{"inputs"});
  }
  return Columns::of_inputs(center, scale);
}

}  // namespace trbm::core
