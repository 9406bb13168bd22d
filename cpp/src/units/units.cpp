#include "units/units.hpp"

#include <algorithm>
#include <utility>

#include "units/labels.hpp"

namespace trbm::core {

Units::Units(const UnitKind& kind, std::vector<int> places, int width)
    : kind_(&kind), places_(std::move(places)) {
  if (std::ssize(places_) == width) return;
  mask_ = Buffer(1, width);
  for (const int i : places_) mask_.all().data[i] = 1;
}

std::span<const Labels> Units::labels() const { return {}; }

std::span<const int> Units::places_within(int first, int count) const {
  return {std::ranges::lower_bound(places_, first),
          std::ranges::lower_bound(places_, first + count)};
}

}  // namespace trbm::core
