#include "alarms/signals.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "model/access.hpp"
#include "units/circle.hpp"

namespace trbm::core {
namespace {

constexpr double kLeastMean = 1e-7;  // About float32's resolution at 1.

/// The residual of a value that the column's kind rules out; see Novelty. It exceeds ordinary
/// residuals, but is small enough that a few in the held-out data do not raise the limits much.
constexpr double kNovelResidual = 8;

/// The deviance residual of an outcome with this probability.
double deviance_residual(double probability) {
  return std::sqrt(-2 * std::log(std::clamp(probability, kLeastMean, 1.0)));
}

/// Half of Poisson's deviance. Bernoulli's is that of the value plus that of its complement.
double half_deviance(double value, double mean) {
  mean = std::max(mean, kLeastMean);
  return (value > 0 ? value * std::log(value / mean) : 0) - value + mean;
}

std::int64_t rows_without_a_past(Lags lags) {
  // The own link has a predictor for every length of past.
  if (!lags.own.empty()) lags.own = {1};
  int longest = 0;
  for_each_link([&](const char*, auto link) {
    for (const int lag : lags.*link) longest = std::max(longest, lag);
  });
  return longest;
}

}  // namespace

SignalReader::SignalReader(const Model& model, std::vector<std::string> column_names)
    : network_(&Access::only_layer(model, "a detector")),
      unjudged_(rows_without_a_past(model.lags())),
      stream_(model, std::move(column_names)),
      predictor_(*network_, 1),
      signals_(network_->n_columns()),
      last_(signals_.level),
      blank_(last_ + NAN),
      gaps_(last_),
      mean_(1, network_->n_visible()),
      probabilities_(1, std::ranges::max(model.columns(), {}, &Column::labels).labels) {
  if (model.n_inputs() > 0) driven_.emplace(model, stream_.column_names);
  reset();
}

void SignalReader::reset() {
  stream_.reset();
  if (driven_) driven_->reset();
  last_ = NAN;
  gaps_ = 0;
}

void SignalReader::transfer(StateTransfer& state) {
  state(stream_, last_, gaps_);
  if (driven_) state(*driven_);
}

const Signals& SignalReader::step(std::span<const double> frame, std::span<const double> inputs) {
  stream_.read_inputs(inputs);
  stream_.read(frame);
  Cursor& cursor = stream_.cursor;
  const Key key = derive(0, cursor.time());
  predictor_.solver().infer(next_rbm(cursor), {}, &key, {.visible_mean = mean_.all()});
  const Columns& columns = network_->columns();
  for (int c = 0; c < network_->n_columns(); ++c) {
    const bool is_seen = !std::isnan(frame[c]), is_label = columns.labels_of(c) != nullptr;
    // After a gap, the error may have grown as a random walk's does.
    signals_.residual[c] = is_seen ? residual(c, key) / std::sqrt(1 + gaps_[c]) : NAN;
    if (!network_->layout().has_tracker()) gaps_[c] = is_seen ? gaps_[c] / 2 : gaps_[c] + 1;
    if (columns.is_novel(c, frame[c])) signals_.residual[c] = kNovelResidual;
    const double last = std::exchange(last_[c], frame[c]);
    const auto circle = Circle::of(columns.described()[c]);
    const double change = std::abs(circle ? circle->difference(frame[c], last) : frame[c] - last);
    signals_.change[c] = is_label && change > 0 ? 1 : change;
    signals_.level[c] = is_label ? NAN : frame[c];
  }
  mark_ruled_out();
  if (cursor.time() < unjudged_) signals_.residual = NAN;
  stream_.step(frame);
  if (driven_) subtract_drive(inputs);
  // An angle's level is its turn from the usual direction, or from the one that the covariates
  // explain, so that crossing north is not a jump.
  for (int c = 0; c < network_->n_columns(); ++c) {
    if (const auto circle = Circle::of(columns.described()[c])) {
      const double usual = driven_ ? 0 : columns.center()[columns.first_unit(c)];
      signals_.level[c] = circle->difference(signals_.level[c], usual);
    }
  }
  return signals_;
}

/// A value just beyond a bound has a small error but a tiny probability, so its residual is raised
/// to the deviance residual of that probability.
void SignalReader::mark_ruled_out() {
  const Expectations expected = stream_.cursor.expected(0);
  for (std::size_t k = 0; k < expected.size(); ++k) {
    const int unit = network_->tracking().columns[k].place;
    const float value = stream_.cursor.frame().data[unit];
    if (std::isnan(value) || network_->columns().group_of(unit).observe(unit, value).is_held)
      continue;
    double& residual = signals_.residual[network_->columns().column_of(unit)];
    residual =
        std::copysign(std::max(std::abs(residual), deviance_residual(expected[k].leak)), residual);
  }
}

double SignalReader::residual(int column, Key key) {
  const Columns& columns = network_->columns();
  const float* frame = stream_.cursor.observed().data;
  const int unit = columns.first_unit(column);
  if (const Labels* labels = columns.labels_of(column)) {
    const int label = labels->find(frame);
    if (label < 0) return NAN;
    const float* probabilities = mean_.all().data + unit;
    if (labels->is_embedded()) {
      predictor_.weigh_labels(next_rbm(stream_.cursor), key, *labels,
                              probabilities_.reshaped(1, labels->count()));
      probabilities = probabilities_.all().data;
    }
    return deviance_residual(probabilities[label]);
  }
  const double value = frame[unit], mean = mean_.all().data[unit];
  if (columns.group_of(unit).kind().is_real)
    return (value - mean) * std::sqrt(columns.precisions().data[unit]);
  const double complement = columns.is(unit, Unit::binary) ? half_deviance(1 - value, 1 - mean) : 0;
  return std::copysign(std::sqrt(2 * std::max(half_deviance(value, mean) + complement, 0.0)),
                       value - mean);
}

void SignalReader::subtract_drive(std::span<const double> inputs) {
  driven_->read_inputs(inputs);
  signals_.level -= Eigen::ArrayXd::Map(driven_->predict().data(), blank_.size());
  const std::span<const double> nothing(blank_.data(), blank_.size());
  driven_->read(nothing);
  driven_->step(nothing);
}

}  // namespace trbm::core
