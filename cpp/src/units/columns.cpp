#include "units/columns.hpp"

#include <cmath>
#include <map>
#include <tuple>
#include <utility>

#include "support/require.hpp"
#include "units/circle.hpp"

namespace trbm::core {

Columns::Columns(std::vector<Column> columns, const std::vector<double>& center,
                 const std::vector<double>& scale)
    : columns_(std::move(columns)) {
  // Groups follow the order of `Unit`, so that sums over them do.
  std::map<std::tuple<Unit, bool, bool, bool>, std::vector<int>> places;
  for (int c = 0; c < n_columns(); ++c) {
    const Column& column = columns_[c];
    const UnitKind& kind = kind_of(column);
    require(width_of(column) <= kMaxUnits - size(), "the columns have more than ", kMaxUnits,
            " units");
    first_unit_.push_back(size());
    ordinary_.push_back(ordinary_range(column));
    for (int k = 0; k < width_of(column); ++k) {
      places[{column.unit, column.sparse, column.censored, column.embedding > 0}].push_back(size());
      units_.push_back(column.unit);
      column_of_.push_back(c);
      center_.push_back(kind.standardised ? center[c] : 0);
      scale_.push_back(kind.standardised ? scale[c] : 1);
    }
  }
  group_of_.resize(size());
  for (auto& [key, own] : places) {
    for (const int i : own) group_of_[i] = static_cast<std::uint8_t>(groups_.size());
    const UnitKind& kind = kind_of(columns_[column_of_[own[0]]]);
    groups_.emplace_back(kind.make(std::move(own), size()));
  }
  for (int c = 0; c < n_columns(); ++c) {
    const int i = first_unit_[c];
    groups_[group_of_[i]]->adopt({columns_[c], c, i, center_[i], scale_[i]});
  }
  precisions_ = real_mask_ = closed_forms_ = Buffer(1, size());
  for (int i = 0; i < size(); ++i) {
    const auto [lowest, highest] = group_of(i).range(i);
    lowest_.push_back(lowest);
    highest_.push_back(highest);
    precisions_.all().data[i] = 1;
    real_mask_.all().data[i] = group_of(i).kind().is_real ? 1 : 0;
    closed_forms_.all().data[i] = group_of(i).kind().has_closed_form ? 1 : 0;
  }
  any_encoded_ = any(&UnitKind::encoded);
}

Columns Columns::of_inputs(const std::vector<double>& center, const std::vector<double>& scale) {
  Columns inputs(std::vector<Column>(center.size(), Unit::gaussian), center, scale);
  inputs.may_be_missing_ = false;
  return inputs;
}

Columns Columns::with_censoring(bool censored) const {
  std::vector<Column> columns = columns_;
  std::vector<double> center, scale;
  for (int c = 0; c < n_columns(); ++c) {
    const bool is_ordered = columns[c].unit == Unit::count || columns[c].unit == Unit::bounded;
    columns[c].censored = censored && is_ordered && !columns[c].sparse;
    center.push_back(center_[first_unit_[c]]);
    scale.push_back(scale_[first_unit_[c]]);
  }
  return {std::move(columns), center, scale};
}

double Columns::sum_over(Unit unit, const Eigen::ArrayXd& values) const {
  double sum = 0;
  for (int i = 0; i < size(); ++i) sum += is(i, unit) ? values[i] : 0;
  return sum;
}

const Labels* Columns::labels_of(int column) const {
  const std::span<const Labels> all = group_of(first_unit_[column]).labels();
  return all.empty() ? nullptr : &*std::ranges::lower_bound(all, column, {}, &Labels::column);
}

std::span<const Labels> Columns::embeddings() const {
  for (const Group& group : groups_) {
    if (&group->kind() == &kEmbedded) return group->labels();
  }
  return {};
}

int Columns::read(const Frames& frames, std::size_t t, const Origin& origin, float* out) const {
  if (any_encoded_) {
    encode(frames, t, origin, out);
  } else {
    read_scaled(frames, t, any(&UnitKind::standardised) ? center_.data() : nullptr, scale_.data(),
                out);
  }
  const int n = size();
  const float* lowest = lowest_.data();
  const float* highest = highest_.data();
  int unusual = 0;
  for (int i = 0; i < n; ++i) {
    unusual += 1 - (static_cast<int>(out[i] >= lowest[i]) & static_cast<int>(out[i] <= highest[i]));
  }
  for (int i = 0; unusual > 0 && i < n; ++i) {
    if (!any_encoded_ && is_novel(i, out[i])) out[i] = NAN;
    const bool allowed =
        std::isnan(out[i]) ? may_be_missing_ : out[i] >= lowest[i] && out[i] <= highest[i];
    if (!allowed) refuse(frames, t, column_of_[i], origin);
  }
  return unusual;
}

bool Columns::is_novel(int column, double value) const {
  const auto [low, high] = ordinary_[column];
  if (!(value < low || value > high) || std::isinf(value)) return false;
  return columns_[column].labels == 0 || (value == std::floor(value) && value < kMostLabels);
}

void Columns::encode(const Frames& frames, std::size_t t, const Origin& origin, float* out) const {
  thread_local std::vector<double> frame;
  frame.resize(n_columns());
  read_raw(frames, t, frame.data());
  for (int c = 0; c < n_columns(); ++c) {
    if (is_novel(c, frame[c])) frame[c] = NAN;
  }
  for (const Group& group : groups_) {
    if (group->kind().encoded) {
      const int fault = group->encode(frame.data(), out);
      if (fault >= 0) refuse(frames, t, fault, origin);
      continue;
    }
    for (const int i : group->places()) {
      out[i] = static_cast<float>((frame[column_of_[i]] - center_[i]) / scale_[i]);
    }
  }
}

void Columns::refuse(const Frames& frames, std::size_t t, int column, const Origin& origin) const {
  std::vector<double> frame(frames.cols);
  read_raw(frames, t, frame.data());
  const double value = frame[column];
  std::string cause = message(value, kind_of(columns_[column]).why_not);
  if (std::isinf(value)) cause = "the value is infinite";
  if (std::isnan(value)) cause = "known inputs cannot be missing (NaN)";
  throw std::invalid_argument(
      message(origin.name(), ", frame ", t, ", ", origin.column(column), ": ", cause));
}

double Columns::decode(int column, const float* frame, bool drawn) const {
  const int i = first_unit_[column];
  const Units& group = group_of(i);
  return group.kind().encoded ? group.decode(i, frame, drawn) : center_[i] + scale_[i] * frame[i];
}

void Columns::write_posterior(int unit, double mean, double variance, double* values,
                              double* spreads, double leak) const {
  const Units& group = group_of(unit);
  const Posterior out{values[column_of_[unit]], spreads[column_of_[unit]]};
  if (group.kind().encoded && group.kind().has_closed_form) {
    const double stddev = std::sqrt(std::max(variance, 0.0));
    std::tie(out.value, out.spread) =
        summarise(unit, [&](double normal) { return mean + stddev * normal; }, leak);
    return;
  }
  if (group.kind().encoded) return group.write_posterior(unit, mean, variance, out);
  group.reconcile(mean, variance);
  out.value = center_[unit] + scale_[unit] * mean;
  out.spread = scale_[unit] * std::sqrt(std::max(variance, 0.0));
}

/// By the trapezoid rule, which needs few points for a smooth function and more for a censored one.
std::pair<double, double> Columns::summarise(int unit, FunctionRef<double(double)> latent,
                                             double leak) const {
  constexpr double kReach = 6;
  const Units& group = group_of(unit);
  const int steps = group.kind().encoded ? 120 : 12;
  const auto value = [&](float z) {
    return group.kind().encoded ? group.value_at(unit, z) : center_[unit] + scale_[unit] * z;
  };
  // Sums are of differences from the median, so that a mean on a bound is exactly that bound.
  const double median = value(group.censor(unit, static_cast<float>(latent(0))));
  double total = 0, sum = 0, squares = 0;
  for (int step = 0; step <= steps; ++step) {
    const double normal = kReach * (2.0 * step / steps - 1),
                 weight = std::exp(-normal * normal / 2);
    const auto z = static_cast<float>(latent(normal));
    const double held = value(group.censor(unit, z)) - median,
                 free = leak > 0 ? value(z) - median : 0;
    total += weight;
    sum += weight * ((1 - leak) * held + leak * free);
    squares += weight * ((1 - leak) * held * held + leak * free * free);
  }
  const double mean = median + sum / total;
  const auto circle = Circle::of(columns_[column_of(unit)]);
  return {circle ? circle->wrap(mean) : mean,
          std::sqrt(std::max(squares / total - std::pow(sum / total, 2), 0.0))};
}

double Columns::log_unit_change(const float* observed) const {
  double total = 0;
  for (const Group& group : groups_) {
    if (group->kind().encoded) {
      total += group->log_unit_change(observed);
      continue;
    }
    for (const int i : group->places()) {
      if (scale_[i] != 1 && !is_free(observed, i)) total -= std::log(scale_[i]);
    }
  }
  return total;
}

int Columns::first_grey(const float* observed) const {
  for (int i = 0; i < size(); ++i) {
    const bool is_grey = observed[i] > 0 && observed[i] < 1 && is(i, Unit::binary);
    if (is_grey && !columns_[column_of_[i]].open) return i;
  }
  return -1;
}

void Columns::means(Rows out, ConstRows field) const {
  for (const Group& group : groups_) group->means(out, std::exchange(field, out));
}

void Columns::variances(Rows out, ConstRows field) const {
  for (const Group& group : groups_) group->variances(out, std::exchange(field, out));
}

void Columns::typical(Rows out, ConstRows field) const {
  for (const Group& group : groups_) group->typical(out, std::exchange(field, out));
}

void Columns::sample(Rows out, ConstRows field, float temperature, Draw draw) const {
  for (const Group& group : groups_) {
    group->sample(out, std::exchange(field, out), temperature, draw);
  }
}

double Columns::log_weight(const float* observed, const float* bias) const {
  double sum = 0;
  if (observed == nullptr) return sum;
  for (const Group& group : groups_) sum += group->log_weight(observed, bias);
  return sum;
}

void Columns::declare(Layout& layout) {
  for (Group& group : groups_) group->declare(layout);
}

void Columns::refresh(const Eigen::VectorXf& values, int first, int count) {
  for (Group& group : groups_) {
    group->refresh(group->slot().in(values), first, count, precisions_.all().data);
  }
}

void Columns::refresh_labels(const Eigen::VectorXf& values, ConstRows weights) {
  for (Group& group : groups_) group->refresh_labels(values, weights);
}

}  // namespace trbm::core
