#include "units/evidence.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "data/frames.hpp"
#include "data/pieces.hpp"
#include "kernels/kernels.hpp"
#include "support/require.hpp"
#include "units/kinds.hpp"
#include "units/warp.hpp"

namespace trbm::core {
namespace {

using Eigen::ArrayXXd;

constexpr int kSmallCount = kernels::Ordering::kMostAtoms;
/// A column presses on a bound if ordinary steps from its values would have crossed it this often.
constexpr double kFewestCrossings = 3, kLeastShareCrossing = 0.002;
constexpr double kMostlyZero = 0.75, kMostlyDark = 0.6;
/// Tables of more columns than this, most of them small counts, are recordings of spikes.
constexpr int kFewColumns = 20;
/// Bends to try, times the column's mean. The last is nearly a square root.
constexpr std::array kBends = {0.0, 0.25, 1.0, 4.0, 16.0, 64.0};
constexpr double kLeastGainOfABend = 0.02;  // Nats per frame.

/// Reads some columns of all frames, in parts that do not depend on the number of threads.
class Reader {
 public:
  Reader(const Data& data, int n_columns, const Team& team, Job& job)
      : data_(data), n_columns_(n_columns), team_(team), job_(job) {}

  /// Calls `add(totals, column, value, the last value or NaN)` for each finite entry. The result
  /// has `sums` totals that are added up, then `peaks` that start at -infinity and keep the
  /// greatest.
  template <class Add>
  ArrayXXd gather(const std::vector<int>& columns, int sums, int peaks, const Add& add) const {
    constexpr std::size_t kParts = 16;
    const auto n = std::ssize(columns);
    ArrayXXd all = ArrayXXd::Zero(sums + peaks, n);
    all.bottomRows(peaks) = -HUGE_VAL;
    if (n == 0) return all;
    const std::vector<Piece> pieces = cut(whole_sequences(data_), data_.n_frames() / kParts + 1);
    std::vector<ArrayXXd> parts(kParts, all);
    const auto read_part = [&](std::size_t part, int) {
      std::vector<double> frame(n_columns_), last(n);
      for (std::size_t p = part; p < pieces.size(); p += kParts) {
        std::ranges::fill(last, NAN);
        for (std::size_t t = pieces[p].begin; t < pieces[p].end; ++t) {
          read_raw(data_.sequences[pieces[p].sequence], t, frame.data());
          for (Eigen::Index k = 0; k < n; ++k) {
            const double value = frame[columns[k]];
            if (!std::isfinite(value)) continue;
            add(&parts[part](0, k), columns[k], value, std::exchange(last[k], value));
          }
          if (t % 64 == 0) job_.poll();
        }
      }
    };
    team_.together([&] { job_.parallel_for(kParts, read_part); });
    for (const ArrayXXd& part : parts) merge(all, part, sums);
    if (team_.ranks() == 1) return all;
    ArrayXXd by_rank = ArrayXXd::Zero(all.rows(), n * team_.ranks());
    by_rank.middleCols(n * team_.rank(), n) = all;
    team_.sum(by_rank.data(), by_rank.size());
    all = by_rank.leftCols(n);
    for (int rank = 1; rank < team_.ranks(); ++rank)
      merge(all, by_rank.middleCols(n * rank, n), sums);
    return all;
  }

 private:
  static void merge(ArrayXXd& all, const ArrayXXd& part, int sums) {
    const Eigen::Index peaks = all.rows() - sums;
    all.topRows(sums) += part.topRows(sums);
    all.bottomRows(peaks) = all.bottomRows(peaks).max(part.bottomRows(peaks));
  }

  const Data& data_;
  int n_columns_;
  const Team& team_;
  Job& job_;
};

/// Of one column. Values count from its low bound, or from 0 if it has none yet.
struct Outline {
  bool is_whole() const { return least >= 0 && fractions == 0; }
  /// Whether it leaps to its typical values, as events do, and does not creep there, as levels do.
  bool leaps() const {
    return step == 0 || step >= 0.2 * mean * count / std::max(count - zeros, 1.0);
  }

  double count = 0, mean = 0, least = -1, most = 0, zeros = 0, fractions = 0;
  double step = 0;  ///< The size of an ordinary change, as a standard deviation.
};

class Chooser {
 public:
  Chooser(Choices& choices, const ColumnStatistics& seen, const Reader& reader, const Data& data)
      : choices_(choices),
        columns_(choices.columns),
        seen_(seen),
        reader_(reader),
        origin_{"data", -1, &data.column_names},
        outlines_(columns_.size()) {}

  void run() {
    outline();
    find_pixels();
    find_bounds();
    find_counts();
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
    columns_[c].lenient = true;
  }

  void outline() {
    enum : std::uint8_t { kZeros, kFractions, kSteps, kLogSteps, kMost, kMinusLeast };
    const std::vector<int> read = where([&](int c) {
      if (is(c, Unit::automatic)) return seen_.not_binary[c] > 0 && seen_.mean[c] > 0;
      return !is(c, Unit::binary) && !is(c, Unit::gaussian);
    });
    const ArrayXXd found =
        reader_.gather(read, 4, 2, [&](double* of, int c, double v, double last) {
          const double value = from_origin(c, v);
          of[kMost] = std::max(of[kMost], value);
          of[kMinusLeast] = std::max(of[kMinusLeast], -value);
          if (of[kMinusLeast] > 0) return;
          of[kZeros] += value == 0 ? 1 : 0;
          of[kFractions] += value != std::floor(value) ? 1 : 0;
          if (v == last || std::isnan(last)) return;
          of[kSteps] += 1;
          of[kLogSteps] += std::log(std::abs(v - last));
        });
    for (int c = 0; c < std::ssize(columns_); ++c) {
      const double count = seen_.count[c], mean = from_origin(c, seen_.mean[c]);
      outlines_[c] = {count, mean, seen_.not_binary[c] > 0 ? -1.0 : 0.0, 1, count * (1 - mean)};
    }
    for (Eigen::Index k = 0; k < found.cols(); ++k) {
      // The geometric mean, which wild values hardly move, of a normal's size is 0.53 of its own.
      const auto of = found.col(k);
      Outline& one = outlines_[read[k]];
      one = {one.count,
             one.mean,
             -of[kMinusLeast],
             of[kMost],
             of[kZeros],
             of[kFractions],
             of[kSteps] > 0 ? std::exp(of[kLogSteps] / of[kSteps]) / 0.53 : 0};
    }
  }

  /// Shapes on a dark ground. Their soft edges hide that a pixel is a switch and not a level, and
  /// those that stay dark tell nothing on their own.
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

  /// The bounds that data can show are 0 and, for shares and percentages, 1 and 100.
  void find_bounds() {
    const auto top = [&](int c) { return outlines_[c].most <= 1 ? 1.0 : 100.0; };
    const auto reach = [&](int c) { return std::min(outlines_[c].step, seen_.stddev[c]); };
    const std::vector<int> read = where([&](int c) {
      const Outline& one = outlines_[c];
      return is(c, Unit::automatic) && one.least >= 0 && one.step > 0 &&
             (one.least <= reach(c) / 2 || std::abs(top(c) - one.most) <= reach(c) / 2);
    });
    const ArrayXXd crossings = reader_.gather(read, 2, 0, [&](double* of, int c, double v, double) {
      for (const int side : {0, 1}) {
        const double room = (side == 0 ? v : top(c) - v) / reach(c);
        if (room < 4) of[side] += room == 0 ? 0.5 : std::erfc(room / std::numbers::sqrt2) / 2;
      }
    });
    for (Eigen::Index k = 0; k < crossings.cols(); ++k) {
      const int c = read[k];
      const Outline& one = outlines_[c];
      const double enough = std::max(kFewestCrossings, kLeastShareCrossing * one.count);
      const bool low = crossings(0, k) >= enough && one.least <= reach(c) / 2;
      const bool high =
          crossings(1, k) >= enough && one.most <= top(c) && top(c) - one.most <= reach(c) / 2;
      if (high || (low && one.most == 1)) {
        choose(c, Column::bounded(0, top(c)));
      } else if (low) {
        choose(c, one.is_whole() ? Unit::count : Column::bounded(0));
      }
    }
  }

  /// Columns that tell too little on their own take after the table.
  void find_counts() {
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
      // Were it a count, about this many frames would have held a 2.
      const double twos = one.count * one.mean * one.mean / 2;
      const bool is_quiet =
          seen_.not_binary[c] == 0 && small > 0 && counts >= others && (twos < 10 || is_recording_);
      const bool is_silent = one.mean == 0 && one.is_whole() && events > 1 && others > 0;
      const bool is_busy = seen_.not_binary[c] > 0 && one.is_whole() && one.step > 0 &&
                           counts > others && one.step * one.step >= one.mean / 2;
      if (is_quiet || is_silent || is_busy) choose(c, Unit::count);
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

  /// Which columns rest on their bound, and the warps that need no fitting.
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

  /// Takes the bend under which a value is likeliest given the last, by a linear regression.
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
      double best = -HUGE_VAL;
      for (std::size_t choice = 0; choice < kBends.size() && pairs > 0; ++choice) {
        const Eigen::ArrayXd mean = sums.col(k).segment<kTerms>(kTerms * choice) / pairs;
        const double xx = mean[kXX] - mean[kX] * mean[kX], xy = mean[kXY] - mean[kX] * mean[kY];
        const double left = mean[kYY] - mean[kY] * mean[kY] - (xx > 0 ? xy * xy / xx : 0);
        const double score = -std::log(std::max(left, 1e-9 * mean[kYY])) / 2 - mean[kLogSlopes] +
                             (choice == 0 ? kLeastGainOfABend + 2 / pairs : 0);
        if (score <= best) continue;
        best = score;
        columns_[read[k]].bend = candidate(read[k], choice).bend;
      }
    }
  }

  /// A sparse column's bound stays 0, and its typical value above that becomes 1.
  void standardise() {
    for (const int c : where([&](int c) { return columns_[c].sparse; })) {
      const double origin = choices_.center[c] = Warp::origin_of(columns_[c]);
      choices_.scale[c] =
          Warp(columns_[c]).to_unit(origin + (is(c, Unit::count) ? 1 : typical_size(c)));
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
  const Reader& reader_;
  Origin origin_;
  std::vector<Outline> outlines_;
  bool is_recording_ = false, is_video_ = false;
};

}  // namespace

void weigh_evidence(Choices& choices, const ColumnStatistics& seen, const Data& data,
                    const Team& team, Job& job) {
  const Reader reader(data, static_cast<int>(choices.columns.size()), team, job);
  Chooser(choices, seen, reader, data).run();
}

}  // namespace trbm::core
