#include "units/ordered.hpp"

#include <algorithm>
#include <limits>
#include <numbers>

#include "support/normal.hpp"
#include "support/require.hpp"
#include "units/gaussian.hpp"
#include "units/labels.hpp"

namespace trbm::core {
namespace {

constexpr float kWidestGiven = 40, kWidestLearned = 8;  // Log-variances.
/// The least standard deviation of a count, in steps between counts. The sum over counts then
/// equals the integral to 1e-4.
constexpr float kNarrowest = 0.7F;

double log_of_sum(std::span<const double> logs) {
  const double peak = std::ranges::max(logs);
  double sum = 0;
  for (const double log : logs) sum += std::exp(log - peak);
  return peak + std::log(sum);
}

}  // namespace

OrderedUnits::OrderedUnits(const UnitKind& kind, std::vector<int> places, int width, int atoms,
                           bool is_lattice)
    : Units(kind, std::move(places), width),
      atoms_(atoms),
      is_lattice_(is_lattice),
      table_(Ordering::atom(atoms, Ordering::kPosition), width),
      precision_(Eigen::ArrayXf::Ones(width)),
      number_(width) {}

void OrderedUnits::adopt(const Member& member) {
  const int i = member.first;
  number_[i] = static_cast<int>(own_.size());
  const auto [lowest, highest] = bounds_of(member.column);
  own_.push_back(
      {member.column, member.index, {member.column, member.center, member.scale}, lowest, highest});
  entry(Ordering::kStddev, i) = 1;
  entry(Ordering::kLow, i) = -kFarthest;
  entry(Ordering::kHigh, i) = kFarthest;
  lay_out(i, own_.back());
  const auto entries = array_of(table_.all()).col(i);
  require((entries.abs() <= -Ordering::kAbsent).all() &&
              entry(Ordering::kLow, i) < entry(Ordering::kHigh, i) &&
              std::abs(position(i, 0)) <= kFarthest,
          "the center and scale of column ", member.index, " do not suit its bounds");
}

void OrderedUnits::means(Rows out, ConstRows field) const {
  ops().ordered_moments(out, field, mask(), ordering(), false);
}

void OrderedUnits::variances(Rows out, ConstRows field) const {
  ops().ordered_moments(out, field, mask(), ordering(), true);
}

void OrderedUnits::sample(Rows out, ConstRows field, float temperature, Draw draw) const {
  ops().sample_ordered(out, field, mask(), ordering(), temperature, draw);
}

int OrderedUnits::piece_of(int place, float z) const {
  if (z >= entry(Ordering::kLow, place) && z <= entry(Ordering::kHigh, place)) return atoms_;
  int k = 0;
  while (k < atoms_ && position(place, k) != z) ++k;
  return k;
}

double OrderedUnits::log_base(int place, int piece) const {
  if (piece == atoms_) return 0;
  return double{entry(Ordering::atom(piece, Ordering::kMeasure), place)} +
         entry(Ordering::atom(piece, Ordering::kLearned), place);
}

std::pair<double, double> OrderedUnits::segment(int place, double field) const {
  const double inverse = std::sqrt(precision(place));
  const double low = (entry(Ordering::kLow, place) - field) * inverse;
  const double step = entry(Ordering::kStep, place) * inverse;
  const double shift = (low * step + entry(Ordering::kShrinking, place)) / 24;
  return {low + step * std::clamp(shift, -0.5, 0.5),
          (entry(Ordering::kHigh, place) - field) * inverse};
}

OrderedUnits::PerPiece OrderedUnits::log_masses(int place, double field) const {
  PerPiece masses{};
  for (int k = 0; k < atoms_; ++k) {
    const double distance = position(place, k) - field;
    masses[k] = log_base(place, k) - distance * distance * precision(place) / 2;
  }
  const auto [low, high] = segment(place, field);
  masses[atoms_] = log_between(low, high) - std::log(precision(place)) / 2;
  return masses;
}

double OrderedUnits::log_weight(const float* observed, const float* bias) const {
  double sum = 0;
  for (const int i : places()) {
    if (is_free(observed, i)) continue;
    const double z = observed[i];
    sum += log_base(i, piece_of(i, observed[i])) + (bias[i] - z / 2) * z * precision(i);
  }
  return sum;
}

double OrderedUnits::log_normaliser(const float* observed, const float* bias) const {
  double sum = 0;
  for (const int i : places()) {
    if (!is_free(observed, i)) continue;
    const PerPiece masses = log_masses(i, bias[i]);
    sum += log_of_sum(std::span(masses).first(atoms_ + 1)) + precision(i) * bias[i] * bias[i] / 2;
  }
  return sum;
}

void OrderedUnits::add_log_normalisers(const FieldTable& fields, double* per_state) const {
  double squares = 0;
  for (int u = 0; u < fields.table.rows; ++u) {
    squares += fields.offsets[u] * fields.offsets[u] * precision(fields.places[u]);
  }
  Eigen::ArrayXd::Map(per_state, fields.table.cols) += squares * fields.temperature / 2;
  ops().ordered_log_sums(per_state, ordering(), fields.places.data(), fields.rounded_offsets,
                         fields.table, fields.temperature);
}

void OrderedUnits::add_moments(const FieldTable& fields, const float* weights, double* first,
                               double* second) const {
  ops().ordered_weighted_moments(first, second, ordering(), fields.places.data(),
                                 fields.rounded_offsets, fields.table, weights, fields.temperature);
}

/// All entries move at once: to each atom, and then along their segments by Gauss-Legendre panels.
double OrderedUnits::pseudo_log_likelihood(const float* observed, const float* /*visible*/,
                                           const float* bias, EntryMoves& moves) const {
  constexpr double kReach = 5.5, kPanel = 1.5;  // In standard deviations.
  constexpr int kFewestPanels = 8, kMostPanels = 64;
  struct Entry {
    int place;
    double from, to, log_sum;
  };
  std::vector<Entry> entries;
  double widest = 0;
  for (const int i : places()) {
    if (is_free(observed, i)) continue;
    // Whatever the hiddens are, the field lies between these two.
    const auto weights = row_of(moves.weights(), i);
    const double inverse = std::sqrt(precision(i));
    const double least = weights.min(0).sum() * inverse, most = weights.max(0).sum() * inverse;
    const auto [low, high] = segment(i, bias[i]);
    const double from = std::max(low, least - std::hypot(std::max(least - high, 0.0), kReach));
    const double to = std::min(high, most + std::hypot(std::max(low - most, 0.0), kReach));
    entries.push_back({i, bias[i] + from / inverse, bias[i] + to / inverse, -HUGE_VAL});
    widest = std::max(widest, to - from);
  }
  if (entries.empty()) return 0;

  Buffer shifts(1, moves.weights().rows);
  const auto add_point = [&](const auto& point_of, const auto& log_weight_of) {
    for (const Entry& one : entries) {
      const int i = one.place;
      shifts.all().data[i] = static_cast<float>((point_of(one) - observed[i]) * precision(i));
    }
    const Eigen::ArrayXd& log_ratios = moves.log_ratios(shifts.all().data);
    for (Entry& one : entries) {
      const double distance = point_of(one) - bias[one.place];
      one.log_sum =
          log_of_sum(std::array{one.log_sum, log_weight_of(one) + log_ratios[one.place] -
                                                 distance * distance * precision(one.place) / 2});
    }
  };
  for (int k = 0; k < atoms_; ++k) {
    add_point([&](const Entry& one) { return double{position(one.place, k)}; },
              [&](const Entry& one) { return log_base(one.place, k); });
  }
  const int panels =
      static_cast<int>(std::clamp<double>(std::ceil(widest / kPanel), kFewestPanels, kMostPanels));
  for (int node = 0; node < 3 * panels; ++node) {
    const int panel = node / 3, side = node % 3 - 1;
    const double share = (panel + 0.5 + side * std::sqrt(0.15)) / panels;
    const double weight = (side == 0 ? 8.0 : 5.0) / 18 / panels;
    add_point([&](const Entry& one) { return one.from + share * (one.to - one.from); },
              [&](const Entry& one) { return std::log(weight * (one.to - one.from)); });
  }
  double total = 0;
  for (const Entry& one : entries) {
    const int i = one.place;
    const double distance = double{observed[i]} - bias[i];
    total += log_base(i, piece_of(i, observed[i])) - distance * distance * precision(i) / 2 -
             one.log_sum;
  }
  return total;
}

/// Rounding never moves a value of the segment onto an atom.
float OrderedUnits::to_unit(int place, double value) const {
  const Own& column = own(place);
  if (value <= column.lowest) return position(place, 0);
  if (value >= column.highest) return position(place, atoms_ - 1);
  const auto z = static_cast<float>(column.warp.to_unit(value));
  if (is_lattice_ && value < atoms_) return z;
  return std::clamp(z, entry(Ordering::kLow, place), entry(Ordering::kHigh, place));
}

int OrderedUnits::encode(const double* frame, float* out) const {
  for (const int i : places()) {
    const Own& column = own(i);
    const double value = frame[column.index];
    if (std::isnan(value)) {
      out[i] = std::numeric_limits<float>::quiet_NaN();
      continue;
    }
    const double held = nearest(std::clamp(value, column.lowest, column.highest));
    if (std::isinf(value) || (held != value && !column.column.lenient)) return column.index;
    out[i] = to_unit(i, held);
    if (!(std::abs(out[i]) < kFarthest)) return column.index;
  }
  return -1;
}

double OrderedUnits::decode(int place, const float* frame, bool drawn) const {
  const Own& column = own(place);
  const auto [lowest, highest] = range(place);
  if (frame[place] <= lowest) return column.lowest;
  if (frame[place] >= highest) return column.highest;
  const double value =
      std::clamp(column.warp.to_value(frame[place]), column.lowest, column.highest);
  return drawn ? nearest(value) : value;
}

std::pair<float, float> OrderedUnits::range(int place) const {
  const float endless = std::numeric_limits<float>::infinity();
  return {std::isfinite(own(place).lowest) ? position(place, 0) : -endless,
          std::isfinite(own(place).highest) ? position(place, atoms_ - 1) : endless};
}

double OrderedUnits::log_unit_change(const float* observed) const {
  double total = 0;
  for (const int i : places()) {
    if (is_free(observed, i) || piece_of(i, observed[i]) < atoms_) continue;
    total -= std::log(own(i).warp.slope(observed[i]));
  }
  return total;
}

void OrderedUnits::typical(Rows out, ConstRows field) const {
  const Rows spread = scratch_rows(Scratch::variances, out.rows, out.cols);
  variances(spread, field);
  means(out, field);
  for (int i = 0; i < out.rows; ++i) make_typical(out.row(i), spread.row(i));
}

void OrderedUnits::make_typical(float* mean, const float* variance) const {
  for (const int i : places()) mean[i] = to_unit(i, own(i).warp.to_value(mean[i], variance[i]));
}

void OrderedUnits::write_posterior(int place, double mean, double variance, Posterior out) const {
  const Own& column = own(place);
  const auto [lowest, highest] = range(place);
  mean = std::clamp<double>(mean, lowest, highest);
  variance = std::max(variance, 0.0);
  out.value = std::clamp(column.warp.to_value(mean, variance), column.lowest, column.highest);
  out.spread = std::min(column.warp.stddev(mean, variance), (column.highest - column.lowest) / 2);
}

void OrderedUnits::declare(Layout& layout) {
  slot_ = layout.place({kind().tensor, 1 + atoms_, table_.cols(), false, true});
}

void OrderedUnits::check(ConstRows tensor) const {
  require((row_of(tensor, 0).abs() <= kWidestGiven).all(), "the log-variances in parameter '",
          kind().tensor, "' must be within +/-", kWidestGiven);
}

float OrderedUnits::least_log_variance(int place) const {
  return is_lattice_ ? 2 * std::log(kNarrowest * entry(Ordering::kStep, place)) : -kWidestGiven;
}

void OrderedUnits::refresh(ConstRows tensor, int first, int count, float* precisions) {
  for (const int i : places_within(first, count)) {
    const double log_variance = std::max(tensor.data[i], least_log_variance(i));
    precisions[i] = precision_[i] = static_cast<float>(std::exp(-log_variance));
    entry(Ordering::kStddev, i) = static_cast<float>(std::exp(log_variance / 2));
    for (int k = 0; k < atoms_; ++k) {
      entry(Ordering::atom(k, Ordering::kLearned), i) = tensor.row(1 + k)[i];
    }
  }
}

void OrderedUnits::add_gradient(const Contrast& batch, int first, ConstRows weights,
                                ConstRows weight_gradient, Rows sum) const {
  const std::span<const int> own_places = places_within(first, sum.cols);
  for (int t = 0; t < batch.data.rows; ++t) {
    const float *data = batch.data.row(t), *model = batch.model.row(t);
    const float *bias = batch.bias.row(t), *loss_weights = batch.loss_weights.row(t);
    for (const int i : own_places) {
      if (data[i] == model[i]) continue;
      sum.data[i - first] += loss_weights[i] * (data[i] - bias[i] + (model[i] - bias[i])) *
                             (data[i] - model[i]) * precision_[i] / 2;
      for (const auto& [z, sign] : {std::pair{data[i], 1.F}, {model[i], -1.F}}) {
        if (const int k = piece_of(i, z); k < atoms_)
          sum.row(1 + k)[i - first] += sign * loss_weights[i];
      }
    }
  }
  for (const int place : own_places) {
    // The sum over frames of (z / s) * (h W') is that over hidden units of W * dW.
    const int i = place - first;
    sum.data[i] -= (row_of(weights, i) * row_of(weight_gradient, i)).sum();
  }
}

bool OrderedUnits::constrain(Rows tensor, int first, int count) const {
  // Between two bounds, data may well ask for a flat density.
  for (const int i : places_within(first, count)) {
    const float least = std::max(std::log(kLeastVariance), least_log_variance(i));
    tensor.data[i] = std::min(std::max(tensor.data[i], least), kWidestLearned);
  }
  return true;
}

}  // namespace trbm::core
