/// Angles, as a real value wrapped onto a circle. The tracker unwraps each one to the turn that is
/// nearest to its location.
#include <cmath>
#include <utility>
#include <vector>

#include "units/circle.hpp"
#include "units/gaussian.hpp"

namespace trbm::core {
namespace {

class Angle final : public GaussianUnits {
 public:
  Angle(std::vector<int> places, int width)
      : GaussianUnits(kAngle, std::move(places), width), members_(width) {}
  std::unique_ptr<Units> clone() const override { return std::make_unique<Angle>(*this); }

  void adopt(const Member& member) override { members_[member.first] = member; }

  int encode(const double* frame, float* out) const override {
    for (const int i : places()) {
      const Member& own = members_[i];
      if (std::isinf(frame[own.index])) return own.index;
      out[i] = static_cast<float>(circle(i).difference(frame[own.index], own.center) / own.scale);
    }
    return -1;
  }

  double decode(int place, const float* frame, bool /*drawn*/) const override {
    return circle(place).wrap(value_at(place, frame[place]));
  }

  double value_at(int place, float z) const override {
    return members_[place].center + members_[place].scale * z;
  }

  float unwrap(int place, float z, double near) const override {
    return static_cast<float>(
        near + std::remainder(z - near, circle(place).period / members_[place].scale));
  }

  Observation observe(int place, float z) const override {
    const double scale = members_[place].scale;
    return {
        .low = z, .high = z, .log_slope = std::log(scale), .period = circle(place).period / scale};
  }

 private:
  Circle circle(int place) const { return Circle(members_[place].column); }

  std::vector<Member> members_;  ///< By place.
};

}  // namespace

constinit const UnitKind kAngle = {
    .unit = Unit::angle,
    .letter = 'a',
    .lowest = -kFarthest,
    .highest = kFarthest,
    .why_not = " is not an angle",
    .standardised = true,
    .is_real = true,
    .often_zero = false,
    .make = [](std::vector<int> places, int width) -> std::unique_ptr<Units> {
      return std::make_unique<Angle>(std::move(places), width);
    },
    .encoded = true,
    .tensor = "angle_log_variance",
    .has_closed_form = true,
    .wraps = true};

}  // namespace trbm::core
