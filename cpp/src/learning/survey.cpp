#include "learning/survey.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "support/random.hpp"
#include "support/require.hpp"

namespace trbm::core {
namespace {

/// The data is read in this many parts whatever the number of threads, so that sums round alike.
constexpr std::size_t kParts = 16;
/// A column that varies by less than this share of its mean holds only rounding noise.
constexpr double kRoundingNoise = 1e-12;

/// Calls `visit(sequence, time)` for each frame of one part, in order.
template <class F>
void for_frames_of_part(const Data& data, std::size_t part, Job& job, const F& visit) {
  const std::size_t total = data.n_frames();
  const std::size_t begin = part * total / kParts, end = (part + 1) * total / kParts;
  std::size_t start = 0;
  for (std::size_t s = 0; start < end; start += data.sequences[s++].rows) {
    for (std::size_t i = std::max(begin, start); i < std::min(end, start + data.sequences[s].rows);
         ++i) {
      visit(s, i - start);
      if (i % 64 == 0) job.poll();
    }
  }
}

/// Sums of differences from each column's first value, which keeps the signal on a large offset.
class PartSums {
 public:
  explicit PartSums(int n)
      : origin(Eigen::ArrayXd::Zero(n)),
        count(origin),
        sum(origin),
        squares(origin),
        not_binary(origin) {}

  void add(const double* frame, Key place) {
    std::uint64_t signature = 0;
    for (Eigen::Index i = 0; i < origin.size(); ++i) {
      const double value = frame[i];
      if (!std::isfinite(value)) continue;  // check_values refuses infinities, with their place.
      if (count[i] == 0) origin[i] = value;
      const double difference = value - origin[i];
      count[i] += 1;
      sum[i] += difference;
      squares[i] += difference * difference;
      not_binary[i] += static_cast<double>(value * (value - 1) != 0);
      signature += std::bit_cast<std::uint64_t>(value) ^ (i * 0x9e3779b97f4a7c15);
    }
    fingerprint += derive(place, signature);
  }

  Eigen::ArrayXd origin, count, sum, squares, not_binary;
  std::uint64_t fingerprint = 0;
};

ColumnStatistics summarise(const Data& data, const std::vector<Frames>& sequences, int n,
                           const Team& team, Job& job) {
  if (n == 0) return {};
  std::vector<PartSums> parts(kParts, PartSums(n));
  team.together([&] {
    job.parallel_for(kParts, [&](std::size_t part, int) {
      std::vector<double> frame(n);
      for_frames_of_part(data, part, job, [&](std::size_t s, std::size_t t) {
        read_raw(sequences[s], t, frame.data());
        parts[part].add(frame.data(), derive(team.rank(), s, t));
      });
    });
  });
  const auto total = [&](const auto& term) {
    Eigen::ArrayXd sum = Eigen::ArrayXd::Zero(n);
    for (const PartSums& part : parts) sum += term(part);
    team.sum(sum.data(), n);
    return sum;
  };
  ColumnStatistics all;
  all.count = total([](const PartSums& part) { return part.count; });
  all.not_binary = total([](const PartSums& part) { return part.not_binary; });
  all.mean = total([](const PartSums& part) { return part.origin * part.count + part.sum; }) /
             all.count.max(1);
  const Eigen::ArrayXd squares = total([&](const PartSums& part) -> Eigen::ArrayXd {
    const Eigen::ArrayXd shift = part.origin - all.mean;
    return part.squares + shift * (2 * part.sum + part.count * shift);
  });
  all.stddev = (squares.abs() / all.count.max(1)).sqrt();
  for (const PartSums& part : parts) all.fingerprint += part.fingerprint;
  all.fingerprint =
      static_cast<std::uint64_t>(team.sum(static_cast<double>(all.fingerprint >> 24U)));
  return all;
}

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

Shape measure_columns(const Data& data, const Team& team) {
  const auto width = [&](const std::vector<Frames>& sequences) {
    const auto first = std::ranges::find_if(sequences, [](const Frames& f) { return f.rows > 0; });
    const double cols =
        team.largest(first == sequences.end() ? 0 : static_cast<double>(first->cols));
    require(cols <= kMaxUnits, "the data may have at most ", kMaxUnits, " columns, not ", cols);
    return static_cast<int>(cols);
  };
  require(team.sum(static_cast<double>(data.n_frames())) > 0, "the data has no frames");
  const Shape shape{.n_visible = width(data.sequences), .n_inputs = width(data.inputs)};
  require(shape.n_visible > 0, "the data has no columns");
  team.together([&] {
    require(data.inputs.empty() || shape.n_inputs > 0, "the inputs are empty");
    if (data.n_frames() > 0) check_data(data, shape.n_visible, shape.n_inputs);
  });
  return shape;
}

DataSummary survey(const Data& data, const Shape& shape, const Team& team, Job& job) {
  const auto sequences =
      std::ranges::count_if(data.sequences, [](const Frames& f) { return f.rows > 0; });
  return {summarise(data, data.sequences, shape.n_visible, team, job),
          summarise(data, data.inputs, shape.n_inputs, team, job),
          team.sum(static_cast<double>(data.n_frames())), team.sum(static_cast<double>(sequences))};
}

Columns visible_columns(const DataSummary& survey, const std::vector<Unit>& units,
                        const Data& data) {
  const ColumnStatistics& columns = survey.visible;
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
  return {kinds, {columns.mean.begin(), columns.mean.end()}, scale, true};
}

Columns input_columns(const DataSummary& survey) {
  const ColumnStatistics& columns = survey.inputs;
  const auto n = static_cast<int>(columns.count.size());
  std::vector<double> center(n, 0), scale(n, 1);
  for (int i = 0; i < n; ++i) {
    const double stddev = columns.stddev[i];
    const bool near_unit = stddev >= 0.25 && stddev <= 3 && std::abs(columns.mean[i]) <= 2 * stddev;
    if (columns.not_binary[i] == 0 || near_unit) continue;
    center[i] = columns.mean[i];
    scale[i] = scale_of(columns, i, Origin{"inputs"});
  }
  return {std::vector<Unit>(n, Unit::gaussian), center, scale, false};
}

void check_values(const Network& network, const Data& data, Job& job) {
  if (data.n_frames() == 0) return;
  check_data(data, network.n_visible(), network.n_inputs());
  job.parallel_for(kParts, [&](std::size_t part, int) {
    std::vector<float> frame(std::max(network.n_visible(), network.n_inputs()));
    for_frames_of_part(data, part, job, [&](std::size_t s, std::size_t t) {
      network.visible_columns().read(data.sequences[s], t, Origin::of(data, s), frame.data());
      if (network.n_inputs() == 0) return;
      network.input_columns().read(data.inputs[s], t, Origin::of_inputs(s), frame.data());
    });
  });
}

}  // namespace trbm::core
