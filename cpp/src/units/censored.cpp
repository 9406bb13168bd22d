/// Counts and bounded values as censored Gaussians (the Tobit model and its rounded form). A latent
/// real value is clipped to the bounds, or rounded to a count, so an observed bound or count stands
/// for an interval of latent values. Unlike the atoms of units/ordered.hpp, this lets a column have
/// a location and a scale of its own in every frame.
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "units/gaussian.hpp"
#include "units/warp.hpp"

namespace trbm::core {
namespace {

/// Beyond this, rounding errors blur the ends of a count's interval. The interval is then so narrow
/// that its probability is the density at the count.
constexpr double kDenseCounts = 1e12;

class Censored final : public GaussianUnits {
 public:
  Censored(const UnitKind& kind, std::vector<int> places, int width)
      : GaussianUnits(kind, std::move(places), width), number_(width) {}
  std::unique_ptr<Units> clone() const override { return std::make_unique<Censored>(*this); }

  void adopt(const Member& member) override {
    number_[member.first] = static_cast<int>(own_.size());
    own_.emplace_back(member);
  }

  int encode(const double* frame, float* out) const override {
    for (const int i : places()) {
      const Own& column = own(i);
      const double value = frame[column.index];
      out[i] = static_cast<float>(column.to_unit(value));
      if (std::isnan(value)) continue;
      if (!column.lenient && column.nearest(value) != value) return column.index;
      // Rounding to float32 must not move a value onto a bound, from either side.
      for (const auto& [bound, unit] :
           {std::pair{column.lowest, column.lowest_unit}, {column.highest, column.highest_unit}}) {
        if (out[i] != unit || value == bound) continue;
        out[i] += static_cast<float>(std::copysign(rounding_margin(unit), value - bound));
      }
    }
    return -1;
  }

  double decode(int place, const float* frame, bool /*drawn*/) const override {
    return value_at(place, frame[place]);
  }

  double value_at(int place, float z) const override {
    const Own& column = own(place);
    if (z == column.lowest_unit) return column.lowest;
    if (z == column.highest_unit) return column.highest;
    const double value = column.to_value(z), held = column.nearest(value);
    return column.holds(z, value) ? held : value;
  }

  float censor(int place, float z) const override {
    const Own& column = own(place);
    if (column.is_count) z = static_cast<float>(column.to_unit(column.nearest(column.to_value(z))));
    return std::clamp(z, column.lowest_unit, column.highest_unit);
  }

  Observation observe(int place, float z) const override {
    const Own& column = own(place);
    const double value = column.to_value(z);
    if (!column.holds(z, value)) return {z, z, std::log(column.slope(z)), false};
    if (column.is_count && value < kDenseCounts) {
      const double count = column.nearest(value);
      return {count == 0 ? -HUGE_VAL : column.to_unit(count - 0.5), column.to_unit(count + 0.5)};
    }
    if (z == column.lowest_unit) return {-HUGE_VAL, z};
    if (z == column.highest_unit) return {z, HUGE_VAL};
    return {z, z, std::log(column.slope(z))};
  }

 private:
  /// One column. Below its origin the warp goes on as a straight line.
  struct Own {
    explicit Own(const Member& member)
        : warp(member.column, member.center, member.scale),
          origin(Warp::origin_of(member.column)),
          lowest(bounds_of(member.column).first),
          highest(bounds_of(member.column).second),
          lowest_unit(static_cast<float>(to_unit(lowest))),
          highest_unit(std::isinf(highest) ? HUGE_VALF : static_cast<float>(to_unit(highest))),
          index(member.index),
          is_count(member.column.unit == Unit::count),
          lenient(member.column.lenient) {}

    double to_unit(double value) const {
      return value > origin ? warp.to_unit(value) : (value - origin - warp.offset()) / warp.scale();
    }
    double above_origin(double z) const { return warp.offset() + warp.scale() * z; }
    double to_value(double z) const {
      return above_origin(z) > 0 ? warp.to_value(z) : origin + above_origin(z);
    }
    double slope(double z) const { return above_origin(z) > 0 ? warp.slope(z) : warp.scale(); }
    double nearest(double value) const {
      return std::clamp(is_count ? std::round(value) : value, lowest, highest);
    }
    /// Whether the kind can hold a value, as far as its unit in float32 tells.
    bool holds(float z, double value) const {
      if (z < lowest_unit || z > highest_unit) return false;
      return !is_count || std::abs(value - nearest(value)) <= 1e-6 + 2e-7 * std::abs(z) * slope(z);
    }

    Warp warp;
    double origin, lowest, highest;
    float lowest_unit, highest_unit;
    int index;
    bool is_count, lenient;
  };

  const Own& own(int place) const { return own_[number_[place]]; }

  std::vector<Own> own_;
  std::vector<int> number_;  ///< Of each place, in `own_`.
};

template <bool kIsCount>
constexpr UnitKind kCensoredRow = {
    .unit = kIsCount ? Unit::count : Unit::bounded,
    .letter = kIsCount ? 'n' : 'r',
    .lowest = -kFarthest,
    .highest = kFarthest,
    .why_not = kIsCount ? kWhyNotCount : kWhyNotBounded,
    .standardised = true,
    .is_real = true,
    .often_zero = false,
    .make = [](std::vector<int> places, int width) -> std::unique_ptr<Units> {
      return std::make_unique<Censored>(kIsCount ? kCensoredCount : kCensoredBounded,
                                        std::move(places), width);
    },
    .encoded = true,
    .tensor = kIsCount ? "count_log_variance" : "bounded_log_variance",
    .has_closed_form = true};

}  // namespace

constinit const UnitKind kCensoredCount = kCensoredRow<true>,
                         kCensoredBounded = kCensoredRow<false>;

}  // namespace trbm::core
