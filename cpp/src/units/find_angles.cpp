#include "units/find_angles.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "trbm/training.hpp"

namespace trbm::core {
namespace {

constexpr double kTurn = 2 * std::numbers::pi;
constexpr std::array kPeriods = {360.0, kTurn};
/// Of the period: how much of it the values must span, and how far rounding may take them beyond.
constexpr double kLeastSpan = 0.8, kSlack = 1e-3;
constexpr double kFewestCrossings = 2, kFewestBesideSeam = 4;
/// The mean squared step on the circle must be below this share of that on the line, and of that
/// between independent uniform directions.
constexpr double kClearlySmaller = 0.6;

}  // namespace

void find_angles(Choices& choices, const ColumnStatistics& seen, const ColumnReader& reader,
                 bool chooses) {
  std::vector<Column>& columns = choices.columns;
  std::vector<int> read;
  for (int c = 0; c < std::ssize(columns); ++c) {
    const bool may_be = chooses && columns[c].unit == Unit::automatic && seen.not_binary[c] > 0 &&
                        std::abs(seen.mean[c]) < 360 && seen.stddev[c] < 181;
    if (may_be || columns[c].unit == Unit::angle) read.push_back(c);
  }
  const Eigen::ArrayXXd ranges =
      reader.gather(read, 0, 2, [](double* of, int /*column*/, double value, double /*last*/) {
        of[0] = std::max(of[0], -value);
        of[1] = std::max(of[1], value);
      });

  std::vector<int> candidates;
  std::vector<Column> angles(columns.size());
  for (Eigen::Index k = 0; k < ranges.cols(); ++k) {
    const int c = read[k];
    const double least = -ranges(0, k), most = ranges(1, k);
    const auto with_period = [&](double period) {
      return Column::angle(period, least < -kSlack * period ? -period / 2 : 0);
    };
    if (columns[c].unit == Unit::angle) {
      const double period =
          std::isfinite(columns[c].high) ? columns[c].high - columns[c].low : kPeriods[0];
      angles[c] =
          std::isfinite(columns[c].low) && columns[c].low != 0 ? columns[c] : with_period(period);
    }
    for (const double period : kPeriods) {
      const Column one = with_period(period);
      const bool fits = least >= one.low - kSlack * period && most <= one.high + kSlack * period;
      if (columns[c].unit == Unit::automatic && fits && most - least >= kLeastSpan * period)
        angles[c] = one;
    }
    if (angles[c].unit == Unit::angle) candidates.push_back(c);
  }

  enum : std::uint8_t {
    kSine,
    kCosine,
    kOnLine,
    kOnCircle,
    kCrossings,
    kFirstQuarter,
    kLastQuarter,
    kMiddle,
    kFractions,
    kTerms
  };
  const Eigen::ArrayXXd sums =
      reader.gather(candidates, kTerms, 0, [&](double* of, int c, double value, double last) {
        const double period = angles[c].high - angles[c].low;
        of[kSine] += std::sin(kTurn * value / period);
        of[kCosine] += std::cos(kTurn * value / period);
        const double turn = (value - angles[c].low) / period;
        of[turn < 0.25 ? kFirstQuarter : (turn > 0.75 ? kLastQuarter : kMiddle)] +=
            turn > 0 ? 1 : 0;
        of[kFractions] += value != std::floor(value) ? 1 : 0;
        if (std::isnan(last)) return;
        const double step = (value - last) / period;
        of[kOnLine] += step * step;
        of[kOnCircle] += std::pow(std::remainder(step, 1), 2);
        of[kCrossings] += std::abs(step) > 0.5 ? 1 : 0;
      });
  for (Eigen::Index k = 0; k < sums.cols(); ++k) {
    const int c = candidates[k];
    const auto of = sums.col(k);
    const bool wraps = of[kCrossings] >= kFewestCrossings &&
                       of[kOnCircle] < kClearlySmaller * std::min(of[kOnLine], seen.count[c] / 12);
    // A direction is found on both sides of the seam, whereas spikes thin out toward the top of the
    // range. Whole numbers up to 6 are counts or weekdays, not radians.
    const auto [fewer, more] = std::minmax(of[kFirstQuarter], of[kLastQuarter]);
    const bool straddles = fewer >= kFewestBesideSeam + std::min(more, of[kMiddle] / 2) / 4;
    const bool is_fine = of[kFractions] > 0 || angles[c].high - angles[c].low > kTurn + 1;
    if (columns[c].unit == Unit::automatic && !(wraps && straddles && is_fine)) continue;
    columns[c] = angles[c];
    // The circular mean and standard deviation.
    const double radian = (angles[c].high - angles[c].low) / kTurn;
    const double length =
        std::clamp(std::hypot(of[kSine], of[kCosine]) / seen.count[c], 0.1, 1 - 1e-9);
    choices.center[c] = radian * std::atan2(of[kSine], of[kCosine]);
    choices.scale[c] = radian * std::sqrt(-2 * std::log(length));
  }
}

}  // namespace trbm::core

std::vector<trbm::Column> trbm::find_angles(const Data& data, const RunOptions& run) {
  using namespace core;
  Job job(run);
  const Communicator alone(Cluster{});
  const int n = measure_columns(data, alone).n_visible;
  Choices choices{std::vector<Column>(n, Unit::automatic), std::vector(n, 0.0),
                  std::vector(n, 1.0)};
  core::find_angles(choices, survey(data, {.n_visible = n}, alone, job).visible,
                    {data, n, alone, job}, true);
  return choices.columns;
}
