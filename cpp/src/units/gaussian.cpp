#include "units/gaussian.hpp"

#include <algorithm>
#include <numbers>

#include "support/require.hpp"
#include "units/mixture_integral.hpp"

namespace trbm::core {
namespace {

constexpr float kLargestGivenLogVariance = 40, kLargestLearnedLogVariance = 20;

}  // namespace

GaussianUnits::GaussianUnits(const UnitKind& kind, std::vector<int> places, int width)
    : Units(kind, std::move(places), width),
      precision_(Eigen::ArrayXf::Ones(width)),
      stddev_(1, width) {}

void GaussianUnits::means(Rows out, ConstRows field) const {
  if (out.data != field.data) copy(out, field);
}

void GaussianUnits::variances(Rows out, ConstRows field) const {
  const auto stddev = row_of(stddev_.all(), 0);
  for (int i = 0; i < out.rows; ++i) {
    row_of(out, i) = (stddev > 0).select(stddev.square(), row_of(field, i));
  }
}

void GaussianUnits::sample(Rows out, ConstRows field, float temperature, Draw draw) const {
  ops().sample_gaussian(out, field, stddev_.all().data, temperature, draw);
}

double GaussianUnits::log_weight(const float* observed, const float* bias) const {
  double sum = 0;
  for (const int i : places()) {
    const double residual = static_cast<double>(observed[i]) - bias[i];
    if (!is_free(observed, i)) sum -= residual * residual * precision_[i] / 2;
  }
  return sum;
}

double GaussianUnits::log_normaliser(const float* observed, const float* /*bias*/) const {
  double sum = 0;
  for (const int i : places()) {
    if (is_free(observed, i)) sum += std::log(2 * std::numbers::pi / precision_[i]) / 2;
  }
  return sum;
}

void GaussianUnits::add_moments(const FieldTable& fields, const float* weights, double* first,
                                double* second) const {
  const auto weight = Eigen::ArrayXf::Map(weights, fields.table.cols);
  for (int u = 0; u < fields.table.rows; ++u) {
    const auto field = fields.rounded_offsets[u] + row_of(fields.table, u);
    first[u] += (weight * field).sum();
    second[u] += (weight * (field.square() + 1 / precision_[fields.places[u]])).sum();
  }
}

double GaussianUnits::pseudo_log_likelihood(const float* observed, const float* /*visible*/,
                                            const float* bias, EntryMoves& moves) const {
  std::vector<MixtureEntry> entries;
  for (const int i : places()) {
    const double stddev = 1 / std::sqrt(static_cast<double>(precision_[i]));
    const double residual = static_cast<double>(observed[i]) - bias[i];
    if (!is_free(observed, i)) entries.push_back({i, stddev, residual / stddev});
  }
  return log_mixture_densities(entries, moves);
}

void GaussianUnits::declare(Layout& layout) {
  slot_ = layout.place({kind().tensor, 1, stddev_.cols(), true, true});
}

void GaussianUnits::check(ConstRows log_variance) const {
  for (const float value : row_of(log_variance, 0)) {
    require(std::abs(value) <= kLargestGivenLogVariance, "parameter '", kind().tensor,
            "' must be within +/-", kLargestGivenLogVariance, ", not ", value);
  }
}

void GaussianUnits::refresh(ConstRows log_variance, int first, int count, float* precisions) {
  for (const int i : places_within(first, count)) {
    const double value = log_variance.data[i];
    precisions[i] = precision_[i] = static_cast<float>(std::exp(-value));
    stddev_.all().data[i] = static_cast<float>(std::exp(value / 2));
  }
}

void GaussianUnits::add_gradient(const Contrast& batch, int first, ConstRows weights,
                                 ConstRows weight_gradient, Rows sum) const {
  const auto part = [&](ConstRows rows) { return rows.columns(first, sum.cols); };
  const auto precision = precision_.segment(first, sum.cols);
  Buffer totals(2, sum.cols);
  auto squares = row_of(totals.all(), 0), weight = row_of(totals.all(), 1);
  ops().add_square_differences(squares.data(), part(batch.data), part(batch.model),
                               part(batch.bias), part(batch.loss_weights));
  if (batch.model_is_mean) {
    // A mean-field reconstruction lacks the variance that samples would have, so add it.
    ops().add_rows(weight.data(), part(batch.loss_weights));
    squares -= weight / precision;
  }
  for (const int place : places_within(first, sum.cols)) {
    const int i = place - first;
    // The sum over frames of (z / s) * (h W') is that over hidden units of W * dW.
    sum.data[i] +=
        squares[i] * precision[i] / 2 - (row_of(weights, i) * row_of(weight_gradient, i)).sum();
  }
}

bool GaussianUnits::constrain(Rows log_variance, int first, int count) const {
  bool within = true;
  for (const int i : places_within(first, count)) {
    float& value = log_variance.data[i];
    within &= value <= kLargestLearnedLogVariance;
    value = std::min(std::max(value, std::log(kLeastVariance)), kLargestLearnedLogVariance);
  }
  return within;
}

constinit const UnitKind kGaussian = {
    .unit = Unit::gaussian,
    .letter = 'g',
    .lowest = -kFarthest,
    .highest = kFarthest,
    .why_not = " is too far from the values that the model was fitted to",
    .standardised = true,
    .is_real = true,
    .often_zero = false,
    .make = [](std::vector<int> places, int width) -> std::unique_ptr<Units> {
      return std::make_unique<GaussianUnits>(kGaussian, std::move(places), width);
    },
    .tensor = "log_variance",
    .has_closed_form = true};

}  // namespace trbm::core
