/// Real values with a bound on one side or both. Each bound is an atom, and the rest a segment.
#include "units/ordered.hpp"

namespace trbm::core {
namespace {

class Bounded final : public OrderedUnits {
 public:
  Bounded(const UnitKind& kind, std::vector<int> places, int width)
      : OrderedUnits(kind, std::move(places), width, 2, false) {}
  std::unique_ptr<Units> clone() const override { return std::make_unique<Bounded>(*this); }

 private:
  void lay_out(int place, const Own& own) override {
    for (const int k : {0, 1}) {
      const double bound = k == 0 ? own.lowest : own.highest;
      if (std::isinf(bound)) {
        entry(Ordering::atom(k, Ordering::kMeasure), place) = Ordering::kAbsent;
        continue;
      }
      entry(Ordering::atom(k, Ordering::kPosition), place) =
          static_cast<float>(own.warp.to_unit(bound));
      // Far enough inside to be told from the atom.
      const double edge = own.warp.above(bound), margin = rounding_margin(edge);
      entry(k == 0 ? Ordering::kLow : Ordering::kHigh, place) =
          static_cast<float>(k == 0 ? edge + margin : edge - margin);
    }
    // An absent atom lies within the segment, where no value is taken for it.
    const auto position = [&](int k) -> float& {
      return entry(Ordering::atom(k, Ordering::kPosition), place);
    };
    if (std::isinf(own.lowest)) position(0) = entry(Ordering::kHigh, place);
    if (std::isinf(own.highest)) position(1) = entry(Ordering::kLow, place);
  }
};

template <bool kSparse>
constexpr UnitKind kBoundedRow = {
    .unit = Unit::bounded,
    .letter = 'r',
    .why_not = kWhyNotBounded,
    .standardised = true,
    .is_real = !kSparse,
    .often_zero = kSparse,
    .make = [](std::vector<int> places, int width) -> std::unique_ptr<Units> {
      return std::make_unique<Bounded>(kSparse ? kSparseBounded : kBounded, std::move(places),
                                       width);
    },
    .encoded = true,
    .tensor = kSparse ? "sparse_bounded_base" : "bounded_base",
    .cost = 1.1};

}  // namespace

constinit const UnitKind kBounded = kBoundedRow<false>, kSparseBounded = kBoundedRow<true>;

}  // namespace trbm::core
