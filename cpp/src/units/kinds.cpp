#include "units/kinds.hpp"

#include <algorithm>
#include <array>

#include "support/require.hpp"

namespace trbm::core {
namespace {

/// In the order of `Unit`.
constexpr std::array kKinds = {&kBinary, &kGaussian};

}  // namespace

const UnitKind& kind_of(Unit unit) { return *kKinds.at(static_cast<std::size_t>(unit)); }

const UnitKind& kind_with_letter(char letter) {
  const auto found = std::ranges::find(kKinds, letter, &UnitKind::letter);
  require(found != kKinds.end(), "'", letter, "' is not a kind of column");
  return **found;
}

std::vector<Unit> unit_per_column(const std::vector<Unit>& given, int n) {
  if (given.size() <= 1) return std::vector<Unit>(n, given.empty() ? Unit::binary : given[0]);
  require(std::ssize(given) == n, "visible names ", given.size(), " kinds, but there are ", n,
          " columns");
  return given;
}

}  // namespace trbm::core
