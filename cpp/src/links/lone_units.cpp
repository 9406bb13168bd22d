#include "links/lone_units.hpp"

#include <algorithm>
#include <cmath>

#include "links/opening.hpp"

namespace trbm::core {
namespace {

/// A counter of random numbers that no other draw with the same keys uses.
constexpr std::uint64_t kLoneDraws = std::uint64_t{1} << 33;

}  // namespace

LoneUnits::LoneUnits(const Network& network, std::int64_t time) : network_(&network) {
  const ConstRows logs = log_stretches(network, time);
  if (logs.rows == 0) return;
  for (const Columns::Group& group : network.columns().groups()) {
    if (!group->kind().follows_field || group->kind().has_closed_form()) continue;
    const std::size_t before = places_.size();
    std::ranges::copy_if(group->places(), std::back_inserter(places_),
                         [&](int i) { return logs.data[i] > 0; });
    if (places_.size() == before) continue;
    if (before == 0) gains_ = rest_ = Buffer(1, logs.cols);
    Buffer base(group->slot().rows, logs.cols);
    copy(base.all(), network[group->slot()]);
    for (const int i : group->places())
      base.all().data[i] = 2 * logs.data[i] - std::log(network.columns().gains().data[i]);
    widened_.emplace_back(group)->refresh(base.all(), 0, logs.cols, gains_.all().data);
  }
}

ConstRows LoneUnits::left_to_rbm(ConstRows frame) {
  if (places_.empty() || frame.rows == 0) return frame;
  copy(rest_.all(), frame);
  for (const int i : places_) rest_.all().data[i] = NAN;
  return rest_.all();
}

double LoneUnits::log_probability(ConstRows frame, ConstRows visible_bias) const {
  if (places_.empty()) return 0;
  const Buffer field = fields(visible_bias);
  Buffer lone(1, frame.cols);
  row_of(lone.all(), 0) = NAN;
  copy_places(lone.all(), frame);
  const float *observed = lone.all().data, *bias = field.all().data;
  double sum = 0;
  for (const Columns::Group& group : widened_) {
    sum += group->log_weight(observed, bias) + group->log_normaliser(observed, bias) -
           group->log_normaliser(nullptr, bias) + group->log_unit_change(observed);
  }
  return sum;
}

void LoneUnits::write_moments(ConstRows visible_bias, Rows means, Rows variances) const {
  if (places_.empty()) return;
  Buffer mean = fields(visible_bias), variance = mean;
  for (const Columns::Group& group : widened_) {
    group->means(mean.all(), mean.all());
    group->variances(variance.all(), variance.all());
  }
  copy_places(means, mean.all());
  copy_places(variances, variance.all());
}

void LoneUnits::draw(ConstRows frame, ConstRows visible_bias, const Key* keys, float temperature,
                     Rows out) const {
  if (places_.empty()) return;
  Buffer drawn = fields(visible_bias);
  for (const Columns::Group& group : widened_)
    group->sample(drawn.all(), drawn.all(), temperature, {keys, kLoneDraws});
  if (frame.rows > 0) ops().clamp(drawn.all(), frame.repeat(0, out.rows));
  copy_places(out, drawn.all());
}

Buffer LoneUnits::fields(ConstRows visible_bias) const {
  Buffer result(visible_bias.rows, visible_bias.cols);
  const ConstRows center = (*network_)[network_->layout().opening_center];
  add(result.all(), visible_bias, center.repeat(0, visible_bias.rows));
  return result;
}

void LoneUnits::copy_places(Rows out, ConstRows from) const {
  for (int row = 0; row < out.rows; ++row) {
    for (const int i : places_) out.row(row)[i] = from.row(row)[i];
  }
}

}  // namespace trbm::core
