/// Whole numbers from 0. Each of the first few is an atom, and the rest lie so close together that
/// their sum is the integral over a segment.
#include "units/ordered.hpp"

namespace trbm::core {
namespace {

class Count final : public OrderedUnits {
 public:
  Count(const UnitKind& kind, std::vector<int> places, int width)
      : OrderedUnits(kind, std::move(places), width, Ordering::kMostAtoms, true) {}
  std::unique_ptr<Units> clone() const override { return std::make_unique<Count>(*this); }

 private:
  void lay_out(int place, const Own& own) override {
    const Warp& warp = own.warp;
    const auto set = [&](int row, double value) { entry(row, place) = static_cast<float>(value); };
    for (int k = 0; k < atoms(); ++k) {
      set(Ordering::atom(k, Ordering::kPosition), warp.to_unit(k));
      set(Ordering::atom(k, Ordering::kMeasure), -std::log(warp.slope(warp.to_unit(k))));
    }
    const double edge = atoms() - 0.5, bend = own.column.bend;
    // Where counts run into billions, float32 would round the segment's edge onto the atoms.
    const double last = warp.to_unit(atoms() - 1);
    set(Ordering::kLow, std::max(warp.to_unit(edge), last + rounding_margin(last)));
    set(Ordering::kStep, 1 / warp.slope(warp.to_unit(edge)));
    set(Ordering::kShrinking, 2 * bend / (1 + 4 * bend * edge));
    set(Ordering::kCenter, warp.offset());
    set(Ordering::kScale, warp.scale());
    set(Ordering::kBend, bend);
    set(Ordering::kMostDrawn, std::clamp<double>(std::floor(own.column.high), atoms(), 1e18));
  }

  double nearest(double value) const override { return std::round(value); }
};

template <bool kSparse>
constexpr UnitKind kCountRow = {
    .unit = Unit::count,
    .letter = 'n',
    .why_not = kWhyNotCount,
    .standardised = true,
    .is_real = !kSparse,
    .often_zero = kSparse,
    .make = [](std::vector<int> places, int width) -> std::unique_ptr<Units> {
      return std::make_unique<Count>(kSparse ? kSparseCount : kCount, std::move(places), width);
    },
    .encoded = true,
    .tensor = kSparse ? "sparse_count_base" : "count_base",
    .cost = 1.6};

}  // namespace

constinit const UnitKind kCount = kCountRow<false>, kSparseCount = kCountRow<true>;

}  // namespace trbm::core
