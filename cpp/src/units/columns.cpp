#include "units/columns.hpp"

#include <cmath>
#include <map>
#include <utility>

#include "support/require.hpp"

namespace trbm::core {

Columns::Columns(std::vector<Unit> units, std::vector<double> center, std::vector<double> scale)
    : units_(std::move(units)),
      center_(std::move(center)),
      scale_(std::move(scale)),
      group_of_(size()),
      gains_(1, size()),
      followers_(1, size()) {
  std::map<Unit, std::vector<int>> places;
  for (int i = 0; i < size(); ++i) {
    const UnitKind& kind = kind_of(units_[i]);
    places[kind.unit].push_back(i);
    lowest_.push_back(kind.lowest);
    highest_.push_back(kind.highest);
    gains_.all().data[i] = 1;
    followers_.all().data[i] = kind.follows_field ? 1 : 0;
    if (kind.standardised) continue;
    center_[i] = 0;
    scale_[i] = 1;
  }
  for (auto& [unit, own] : places) {
    for (const int i : own) group_of_[i] = static_cast<std::uint8_t>(groups_.size());
    groups_.emplace_back(kind_of(unit).make(std::move(own), size()));
  }
}

Columns Columns::of_inputs(std::vector<double> center, std::vector<double> scale) {
  std::vector<Unit> units(center.size(), Unit::gaussian);
  Columns inputs(std::move(units), std::move(center), std::move(scale));
  inputs.may_be_missing_ = false;
  return inputs;
}

double Columns::sum_over(Unit unit, const Eigen::ArrayXd& values) const {
  double sum = 0;
  for (int i = 0; i < size(); ++i) sum += is(i, unit) ? values[i] : 0;
  return sum;
}

int Columns::read(const Frames& frames, std::size_t t, const Origin& origin, float* out) const {
  read_scaled(frames, t, any(&UnitKind::standardised) ? center_.data() : nullptr, scale_.data(),
              out);
  const int n = size();
  const float* lowest = lowest_.data();
  const float* highest = highest_.data();
  int unusual = 0;
  for (int i = 0; i < n; ++i) {
    unusual += 1 - (static_cast<int>(out[i] >= lowest[i]) & static_cast<int>(out[i] <= highest[i]));
  }
  for (int i = 0; unusual > 0 && i < n; ++i) {
    const bool allowed =
        std::isnan(out[i]) ? may_be_missing_ : out[i] >= lowest[i] && out[i] <= highest[i];
    if (!allowed) refuse(frames, t, i, origin);
  }
  return unusual;
}

void Columns::refuse(const Frames& frames, std::size_t t, int column, const Origin& origin) const {
  std::vector<double> frame(frames.cols);
  read_raw(frames, t, frame.data());
  const double value = frame[column];
  std::string cause = message(value, kind_of(units_[column]).why_not);
  if (std::isinf(value)) cause = "the value is infinite";
  if (std::isnan(value)) cause = "known inputs cannot be missing (NaN)";
  throw std::invalid_argument(
      message(origin.name(), ", frame ", t, ", ", origin.column(column), ": ", cause));
}

double Columns::log_unit_change(const float* observed) const {
  double total = 0;
  for (int i = 0; i < size(); ++i) {
    if (scale_[i] != 1 && !is_free(observed, i)) total -= std::log(scale_[i]);
  }
  return total;
}

int Columns::first_grey(const float* observed) const {
  for (int i = 0; i < size(); ++i) {
    if (observed[i] > 0 && observed[i] < 1 && is(i, Unit::binary)) return i;
  }
  return -1;
}

void Columns::means(Rows out, ConstRows field) const {
  for (const Group& group : groups_) group->means(out, std::exchange(field, out));
}

void Columns::variances(Rows out, ConstRows field) const {
  for (const Group& group : groups_) group->variances(out, std::exchange(field, out));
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
    group->refresh(group->slot().in(values), first, count, gains_.all().data);
  }
}

}  // namespace trbm::core
