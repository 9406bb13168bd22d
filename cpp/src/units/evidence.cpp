#include "units/evidence.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "data/column_reader.hpp"
#include "kernels/kernels.hpp"
#include "support/require.hpp"
#include "units/find_angles.hpp"
#include "units/kinds.hpp"
#include "units/warp.hpp"

namespace trbm::core {
namespace {

using Eigen::ArrayXXd;

constexpr int kSmallCount = kernels::Ordering::kMostAtoms;
/// Every double beyond this is a whole number, so being one is no evidence of a count.
constexpr double kLargestCount = 0x1p52;
constexpr double kOutlier = 6;  // Standard deviations, at which errors are winsorised.
constexpr double kMostlyZero = 0.75, kMostlyDark = 0.6;
/// Tables of more columns than this, most of them small counts, are recordings of spikes.
constexpr int kFewColumns = 20;
/// Candidates for Column::bend, times the column's mean. The last is nearly a square root.
constexpr std::array kBends = {0.0, 0.25, 1.0, 4.0, 16.0, 64.0};
constexpr double kLeastGainOfABend = 0.02;  // Nats per frame.

/// The gain in nats per frame that decides between kinds: the penalty for one parameter under the
/// Bayesian information criterion (BIC). The count of frames is capped, or on long data a slight
/// misfit of the autoregression would decide.
double clear_gain(double frames) {
  const double n = std::clamp(frames, 3.0, 1000.0);
  return std::log(n) / (2 * n);
}

double normal_cdf(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }

/// Summary statistics of one column. Values are measured from its low bound, or from 0 if it has
/// none yet.
struct Outline {
  bool is_whole() const { return least >= 0 && fractions == 0; }
  /// Whether one change is a sizeable part of a typical non-zero value, as for events, and unlike a
  /// slowly moving level.
  bool leaps() const {
    return leap == 0 || leap >= 0.2 * mean * count / std::max(count - zeros, 1.0);
  }

  double count = 0, mean = 0, least = -1, most = 0, zeros = 0, fractions = 0;
  double leap = 0, step = 0;  ///< Standard deviations of its changes, without and with repeats.
};

class Chooser {
 public:
  Chooser(Choices& choices, const ColumnStatistics& seen, const ColumnReader& reader,
          const Data& data)
      : choices_(choices),
        columns_(choices.columns),
        seen_(seen),
        reader_(reader),
        origin_{"data", -1, &data.column_names},
        outlines_(columns_.size()) {}

  void run() {
    outline();
    find_pixels();
    compare_kinds();
    find_quiet_counts();
    count_labels();
    shape();
    bend();
    standardise();
  }

 private:
  template <class Test>
  std::vector<int> where(const Test& test) const {
    std::vector<int> found;
    for (int c = 0; c < std::ssize(columns_); ++c) {
      if (test(c)) found.push_back(c);
    }
    return found;
  }
  bool is(int c, Unit unit) const { return columns_[c].unit == unit; }
  bool is_ordered(int c) const { return is(c, Unit::count) || is(c, Unit::bounded); }
  double from_origin(int c, double value) const { return value - Warp::origin_of(columns_[c]); }
  void choose(int c, Column column) {
    columns_[c] = column;
    columns_[c].lenient = columns_[c].open = true;
  }

  void outline() {
    enum : std::uint8_t { kZeros, kFractions, kRepeats, kSteps, kLogSteps, kMost, kMinusLeast };
    const std::vector<int> read = where([&](int c) {
      if (is(c, Unit::automatic)) return seen_.not_binary[c] > 0 && seen_.mean[c] > 0;
      return !is(c, Unit::binary) && !is(c, Unit::gaussian);
    });
    const ArrayXXd found =
        reader_.gather(read, 5, 2, [&](double* of, int c, double v, double last) {
          const double value = from_origin(c, v);
          of[kMost] = std::max(of[kMost], value);
          of[kMinusLeast] = std::max(of[kMinusLeast], -value);
          if (of[kMinusLeast] > 0) return;
          of[kZeros] += value == 0 ? 1 : 0;
          of[kFractions] += value != std::floor(value) || value > kLargestCount ? 1 : 0;
          of[kRepeats] += v == last ? 1 : 0;
          if (v == last || std::isnan(last)) return;
          of[kSteps] += 1;
          of[kLogSteps] += std::log(std::abs(v - last));
        });
    for (int c = 0; c < std::ssize(columns_); ++c) {
      const double count = seen_.count[c], mean = from_origin(c, seen_.mean[c]);
      outlines_[c] = {count, mean, seen_.not_binary[c] > 0 ? -1.0 : 0.0, 1, count * (1 - mean)};
    }
    for (Eigen::Index k = 0; k < found.cols(); ++k) {
      // A robust standard deviation: the geometric mean of |x| for a normal x is 0.53 of its
      // standard deviation.
      const auto of = found.col(k);
      Outline& one = outlines_[read[k]];
      one = {one.count, one.mean, -of[kMinusLeast], of[kMost], of[kZeros], of[kFractions]};
      if (of[kSteps] == 0) continue;
      one.leap = std::exp(of[kLogSteps] / of[kSteps]) / 0.53;
      one.step = one.leap * std::sqrt(of[kSteps] / (of[kSteps] + of[kRepeats]));
    }
  }

  /// Detects greyscale video: many columns in [0, 1] that are mostly 0. It is judged as a whole,
  /// because soft edges make one pixel look like a smooth level, and a pixel that stays dark shows
  /// nothing.
  void find_pixels() {
    const auto dark =
        where([&](int c) { return outlines_[c].zeros > kMostlyDark * outlines_[c].count; });
    const auto grey = where([&](int c) { return outlines_[c].fractions > 0; });
    is_video_ = std::ssize(grey) > kFewColumns && 2 * dark.size() > columns_.size() &&
                std::ranges::all_of(
                    outlines_, [](const Outline& one) { return one.least >= 0 && one.most <= 1; });
    for (const int c : where([&](int c) { return is_video_ && is(c, Unit::automatic); })) {
      choose(c, Column::bounded(0, 1));
    }
  }

  /// Likelihood ratios against a Gaussian autoregression of order 1. A bounded column truncates
  /// that Gaussian at 0 and, for shares and percentages, at 1 or 100. A count has a variance in
  /// proportion to its mean, and at least Poisson's. A bound is chosen if it gains clear_gain(),
  /// and a count unless it loses that much.
  void compare_kinds() {
    enum : std::uint8_t { kPairs, kLowGain, kHighGain, kSquares, kPearson, kLogMeans, kTerms };
    const auto top = [&](int c) { return outlines_[c].most <= 1 ? 1.0 : 100.0; };
    const std::vector<int> read = where([&](int c) {
      return is(c, Unit::automatic) && outlines_[c].least >= 0 && outlines_[c].step > 0;
    });
    const auto add = [&](double* of, int c, double value, double last) {
      if (std::isnan(last)) return;
      const Outline& one = outlines_[c];
      const double memory = std::max(1 - std::pow(one.step / seen_.stddev[c], 2) / 2, 0.0);
      const double mean = one.mean + memory * (last - one.mean);
      const double spread = std::min(one.step * std::sqrt((1 + memory) / 2), seen_.stddev[c]);
      const double square = std::pow(std::min(std::abs(value - mean), kOutlier * spread), 2);
      const auto gain = [&](double room) { return -std::log(normal_cdf(room / spread)); };
      Eigen::Array<double, kTerms, 1>::Map(of) +=
          Eigen::Array<double, kTerms, 1>{1,
                                          gain(mean),
                                          one.most <= top(c) ? gain(top(c) - mean) : 0,
                                          square,
                                          square / (mean + 0.5),
                                          std::log(mean + 0.5)};
    };
    const ArrayXXd sums = reader_.gather(read, kTerms, 0, add);
    for (Eigen::Index k = 0; k < sums.cols(); ++k) {
      const int c = read[k];
      const Eigen::ArrayXd mean = sums.col(k) / sums(kPairs, k);
      const double clear = clear_gain(outlines_[c].count), excess = std::max(mean[kPearson], 1.0);
      const double count_loss =
          (std::log(excess / mean[kSquares]) + mean[kLogMeans] + mean[kPearson] / excess - 1) / 2;
      const bool low = mean[kLowGain] > clear;
      if (mean[kHighGain] > clear || (low && outlines_[c].most == 1)) {
        choose(c, Column::bounded(0, top(c)));
      } else if (outlines_[c].is_whole() && (low || count_loss < clear)) {
        choose(c, Unit::count);
      } else if (low) {
        choose(c, Column::bounded(0));
      }
    }
  }

  /// A column of only 0 and 1 may be a rare count. It becomes one if the table is mostly counts.
  void find_quiet_counts() {
    const auto n_where = [&](const auto& test) { return std::ssize(where(test)); };
    const auto small =
        n_where([&](int c) { return is(c, Unit::count) && outlines_[c].mean < kSmallCount / 2.0; });
    const auto counts = n_where([&](int c) { return is(c, Unit::count); });
    const auto others =
        n_where([&](int c) { return seen_.not_binary[c] > 0 && !is(c, Unit::count); });
    const auto events = n_where([&](int c) {
      return seen_.not_binary[c] == 0 && seen_.mean[c] > 0 && seen_.mean[c] < 1 - kMostlyZero;
    });
    is_recording_ =
        std::ssize(columns_) > kFewColumns && 2 * (small + events) > std::ssize(columns_);
    for (const int c : where([&](int c) { return is(c, Unit::automatic); })) {
      const Outline& one = outlines_[c];
      // A rate p is likelier under Bernoulli's law than under Poisson's by p² / 2 a frame.
      const bool may_count = is_recording_ || one.mean * one.mean / 2 < clear_gain(one.count);
      const bool is_quiet = seen_.not_binary[c] == 0 && small > 0 && counts >= others && may_count;
      const bool is_silent = one.mean == 0 && one.is_whole() && events > 1 && others > 0;
      const bool is_cell = is_recording_ && small > 0 && seen_.not_binary[c] > 0 && one.is_whole();
      if (is_quiet || is_silent || is_cell) choose(c, Unit::count);
    }
  }

  void count_labels() {
    for (const int c : where([&](int c) { return is(c, Unit::categorical); })) {
      if (columns_[c].labels > 0) continue;
      require(outlines_[c].most < kMostLabels, origin_.column(c), " holds the code ",
              outlines_[c].most, ", but labels have codes from 0 to ", kMostLabels - 1);
      columns_[c].labels = 1 + static_cast<int>(std::max(outlines_[c].most, 0.0));
    }
  }

  /// Marks the sparse columns, and sets the bends that need no fitting.
  void shape() {
    for (const int c : where([&](int c) { return is_ordered(c); })) {
      Column& column = columns_[c];
      const Outline& one = outlines_[c];
      const bool is_count = is(c, Unit::count), has_low = is_count || std::isfinite(column.low);
      column.sparse = has_low && one.zeros >= kMostlyZero * one.count && one.leaps();
      column.sparse |= is_count && is_recording_ && one.mean < 2 * kSmallCount;
      column.sparse |= is_video_ && has_low;
      column.gap = column.sparse && !is_count;
      column.bend = 0;
      if (column.gap) column.bend = 2.5 / typical_size(c);
      if (is_count && (column.sparse || (one.mean < kSmallCount && one.leaps()))) column.bend = 1;
      if (is_count) column.high = column.sparse ? 2 * (one.most + kSmallCount) : HUGE_VAL;
    }
  }

  /// The mean of the values above the low bound.
  double typical_size(int c) const {
    const Outline& one = outlines_[c];
    return one.mean > 0 ? one.mean * one.count / std::max(one.count - one.zeros, 1.0) : 1;
  }

  /// Chooses each bend by the likelihood of an autoregression of order 1 on the warped values, with
  /// the Jacobian, as one chooses a Box-Cox parameter.
  void bend() {
    enum : std::uint8_t { kPairs, kX, kY, kXX, kXY, kYY, kLogSlopes, kTerms };
    const std::vector<int> read = where([&](int c) {
      return is_ordered(c) && columns_[c].bend == 0 && outlines_[c].least >= 0 &&
             outlines_[c].step > 0 && (is(c, Unit::count) || std::isfinite(columns_[c].low));
    });
    const auto candidate = [&](int c, std::size_t choice) {
      Column column = columns_[c];
      column.bend = std::min(kBends[choice] / typical_size(c), is(c, Unit::count) ? 1 : HUGE_VAL);
      return column;
    };
    const auto add = [&](double* of, int c, double value, double last) {
      if (std::isnan(last) || from_origin(c, value) == 0) return;
      for (std::size_t choice = 0; choice < kBends.size(); ++choice, of += kTerms) {
        const Warp warp(candidate(c, choice));
        const double x = warp.above(last), y = warp.above(value);
        Eigen::Array<double, kTerms, 1>::Map(of) +=
            Eigen::Array<double, kTerms, 1>{1, x, y, x * x, x * y, y * y, std::log(warp.slope(y))};
      }
    };
    const ArrayXXd sums = reader_.gather(read, kTerms * kBends.size(), 0, add);
    for (Eigen::Index k = 0; k < sums.cols(); ++k) {
      const double pairs = sums(kPairs, k);
      // If the level hardly moved, all bends fit alike. A count's variance then grows with its
      // mean.
      const std::size_t usual = is(read[k], Unit::count) ? kBends.size() - 1 : 0;
      double best = -HUGE_VAL;
      for (std::size_t choice = 0; choice < kBends.size() && pairs > 0; ++choice) {
        const Eigen::ArrayXd mean = sums.col(k).segment<kTerms>(kTerms * choice) / pairs;
        const double xx = mean[kXX] - mean[kX] * mean[kX], xy = mean[kXY] - mean[kX] * mean[kY];
        const double left = mean[kYY] - mean[kY] * mean[kY] - (xx > 0 ? xy * xy / xx : 0);
        const double score = -std::log(std::max(left, 1e-9 * mean[kYY])) / 2 - mean[kLogSlopes] +
                             (choice == usual ? kLeastGainOfABend + 2 / pairs : 0);
        if (score <= best) continue;
        best = score;
        columns_[read[k]].bend = candidate(read[k], choice).bend;
      }
    }
  }

  /// A sparse column's bound stays 0, and its typical value above that becomes 1. Counts are
  /// measured in single events until their typical value outgrows the small counts.
  void standardise() {
    for (const int c : where([&](int c) { return columns_[c].sparse; })) {
      const double origin = choices_.center[c] = Warp::origin_of(columns_[c]);
      const double size = typical_size(c);
      const double unit = is(c, Unit::count) ? std::max(size / kSmallCount, 1.0) : size;
      choices_.scale[c] = Warp(columns_[c]).to_unit(origin + unit);
    }
    const std::vector<int> read =
        where([&](int c) { return columns_[c].bend > 0 && !columns_[c].sparse; });
    const ArrayXXd sums = reader_.gather(read, 2, 0, [&](double* of, int c, double value, double) {
      const double u = from_origin(c, value) > 0 ? Warp(columns_[c]).to_unit(value) : 0;
      of[0] += u;
      of[1] += u * u;
    });
    for (Eigen::Index k = 0; k < sums.cols(); ++k) {
      const int c = read[k];
      const double mean = sums(0, k) / seen_.count[c], square = sums(1, k) / seen_.count[c];
      choices_.center[c] = Warp::origin_of(columns_[c]) + mean;
      choices_.scale[c] = square > (1 + 1e-9) * mean * mean ? std::sqrt(square - mean * mean) : 1;
    }
  }

  Choices& choices_;
  std::vector<Column>& columns_;
  const ColumnStatistics& seen_;
  const ColumnReader& reader_;
  Origin origin_;
  std::vector<Outline> outlines_;
  bool is_recording_ = false, is_video_ = false;
};

}  // namespace

void weigh_evidence(Choices& choices, const ColumnStatistics& seen, bool allows_angles,
                    const Data& data, const Communicator& communicator, Job& job) {
  const ColumnReader reader(data, static_cast<int>(choices.columns.size()), communicator, job);
  find_angles(choices, seen, reader, allows_angles);
  Chooser(choices, seen, reader, data).run();
}

}  // namespace trbm::core
