#include "links/tracker.hpp"

#include <algorithm>
#include <cmath>

#include <utility>
#include "links/residuals.hpp"

namespace trbm::core {
namespace {

/// No scale is finer than float32 can resolve at the location.
constexpr double kResolution = 2e-7, kLeastScale = 1e-15;
/// The rates at which Expectation::leak rises after a value that the kind rules out, and decays.
constexpr float kLeakGain = 0.25F, kLeakDecay = 1e-3F;
/// A repeated error counts in full from this share of the outlier limit. It decays by kRepeatMemory
/// with each frame that brings no new error.
constexpr double kClearRepeat = 0.6;
constexpr float kRepeatMemory = 0.9F;

/// The factor by which the variance of the value `lag` frames back enters the next prediction.
float variance_gain(const OwnPredictor& predictor, int lag, float most) {
  if (lag > predictor.weights.size()) return 0;
  return std::min(predictor.weights[lag - 1] * predictor.weights[lag - 1], most);
}

}  // namespace

Tracker::Tracker(const Network& network, int lanes) : network_(&network) {
  const Layout& layout = network.layout();
  if (!layout.has_tracker()) return;
  own_lag_ = layout.own()->lag;
  dense_lag_ = layout.shape.lags.vv.empty() ? 0 : layout.shape.lags.vv.back();
  for (const TrackedColumn& column : network.tracking().columns)
    starts_.push_back(starts_.back() + std::size_t{3} * column.depth);
  states_.resize(lanes * width());
  expected_.resize(states_.size());
  history_.resize(lanes * starts_.back());
  sources_ = linked_ = Buffer(lanes, network.n_visible());
}

void Tracker::reset(int lane) { std::fill_n(states_.data() + entry(lane, 0), width(), State{}); }

void Tracker::copy_lane(int lane, const Tracker& other, int from) {
  const auto copy_part = [&](auto& mine, const auto& theirs, std::size_t size) {
    std::copy_n(theirs.data() + from * size, size, mine.data() + lane * size);
  };
  copy_part(states_, other.states_, width());
  copy_part(expected_, other.expected_, width());
  copy_part(history_, other.history_, starts_.back());
}

/// The dense links read a column minus its present level, and 0 until it has all their lags. That
/// deviation is clipped to the largest in training, so that a sensor which was constant there
/// cannot disturb the other columns when it moves.
void Tracker::add_dense_links(const Past& past, std::span<const int> lanes) {
  const std::vector<TrackedColumn>& columns = network_->tracking().columns;
  const auto count = static_cast<int>(lanes.size());
  const Rows sum = linked_.all().select(lanes.data(), count);
  const Rows sources = sources_.all().select(lanes.data(), count);
  set_zero(sum);
  for (const Link& link : network_->layout().links) {
    if (!link.sets_location || link.is_own) continue;
    ConstRows lagged = past.lagged(link.source, link.lag);
    if (lagged.rows < count) lagged = lagged.repeat(0, count);
    if (link.source == Side::visible) {
      copy(sources, lagged);
      for (int row = 0; row < count; ++row) {
        for (std::size_t c = 0; c < width(); ++c) {
          const std::size_t at = entry(lanes[row], c);
          const float value =
              ring(lanes[row], c)[newest(states_[at], columns[c].depth) + link.lag - 1];
          const float limit =
              states_[at].age < dense_lag_ ? 0 : columns[c].settings.largest_deviation;
          sources.row(row)[columns[c].place] =
              std::clamp(static_cast<float>(value - expected_[at].location), -limit, limit);
        }
      }
      lagged = sources;
    }
    ops().product(sum, sum, lagged, (*network_)[link.matrix]);
  }
}

void Tracker::expect(const Past& past, std::span<const int> lanes) {
  const std::vector<TrackedColumn>& columns = network_->tracking().columns;
  for (const int lane : lanes) {
    for (std::size_t c = 0; c < width(); ++c) {
      const std::size_t at = entry(lane, c);
      expected_[at] = {states_[at].level.level(columns[c].settings.level_prior)};
    }
  }
  add_dense_links(past, lanes);

  for (const int lane : lanes) {
    for (std::size_t c = 0; c < width(); ++c) {
      const std::size_t at = entry(lane, c);
      const State& state = states_[at];
      if (state.age == 0) continue;  // A first value may lie anywhere in the training range.
      const TrackerSettings& settings = columns[c].settings;
      const OwnPredictor& predictor = columns[c].predictor(state.age, own_lag_);
      auto& [location, scale, after_gap, leak] = expected_[at];
      const auto level = static_cast<float>(location);
      const auto values = Eigen::ArrayXf::Map(ring(lane, c) + newest(state, columns[c].depth),
                                              predictor.weights.size());
      location = double{level} + ((values - level) * predictor.weights).sum() +
                 predictor.recent_weight * (state.level.recent - level) + predictor.trend +
                 linked_.all().row(lane)[columns[c].place];
      location = std::clamp<double>(location, -kFarthestValue, kFarthestValue);

      scale = static_cast<float>(predictor.scale * settings.multiplier *
                                     std::exp(state.scale.log_factor(settings)) +
                                 kResolution * std::abs(location) + kLeastScale);
      if (state.gap_variance > 1) {
        // However long the gap, the value stays within the sequence's range, or that of training.
        const auto range =
            static_cast<float>(state.level.seen < 2 ? 1 : 1.5 * state.level.deviation);
        after_gap = std::min(std::sqrt(state.gap_variance), std::max(1.F, range / scale));
        if (state.level.seen == 0) after_gap = std::max(1.F, range / scale);
        scale *= after_gap;
      }
      // Two large errors of one sign mean that the location lags behind a shift. The running scale
      // discounts large errors, so without this the band would stay narrow until it has caught up.
      const double clarity =
          state.repeated_error / (kClearRepeat * columns[c].outlier_limit * scale);
      const double lag =
          state.repeated_error * std::min(1.0, clarity * clarity * clarity * clarity);
      scale = static_cast<float>(std::sqrt(double{scale} * scale + lag * lag));
      leak = state.leak;
    }
  }
}

/// A value's weight, from 1 for an ordinary one down to 0 for an isolated outlier. A value far from
/// its location keeps its weight if it confirms an earlier outlier: if it lies near the last
/// observed value, as after a level shift, or near the prediction from the uncorrected past, as a
/// seasonal spike does.
float Tracker::outlier_weight(int lane, std::size_t c, double value) {
  const TrackedColumn& column = network_->tracking().columns[c];
  const std::size_t at = entry(lane, c);
  const State& state = states_[at];
  const Expectation& expected = expected_[at];
  const double count = state.scale.count;
  const double limit = column.outlier_limit * expected.scale * (1 + 16 / (count * count + 1e-30));
  if (std::abs(value - expected.location) <= limit) return 1;

  const Eigen::ArrayXf& weights = column.predictor(state.age, own_lag_).weights;
  const int last = newest(state, column.depth);
  const float *cleaned = ring(lane, c) + last,
              *raw = ring(lane, c) + std::ptrdiff_t{2} * column.depth;
  double as_observed = expected.location;
  for (int k = 0; k < weights.size(); ++k)
    as_observed += weights[k] * (double{raw[(last + k) % column.depth]} - cleaned[k]);
  const auto [low, high] =
      std::minmax({expected.location, as_observed, double{state.last_observed}});
  const double distance = std::abs(value - std::clamp(value, low, high));
  return distance <= limit ? 1 : static_cast<float>(std::pow(limit / distance, 4));
}

void Tracker::advance(int lane, const float* values, const float* observed, Unobserved unobserved,
                      float* deviations) {
  for (std::size_t c = 0; c < width(); ++c) {
    const TrackedColumn& column = network_->tracking().columns[c];
    const TrackerSettings& settings = column.settings;
    const std::size_t at = entry(lane, c);
    const Expectation& expected = expected_[at];
    const int i = column.place;
    const Units& units = network_->columns().group_of(i);
    State& state = states_[at];
    const bool is_observed = !is_free(observed, i);
    const bool is_filled = !is_observed && unobserved == Unobserved::filled;
    // A sample without a prefix takes its level from its first frame, and the usual scale.
    const bool updates_long_run = is_observed || state.level.seen == 0;
    const float value = units.unwrap(i, values[i], expected.location);
    float cleaned = value;
    const float last_error = std::exchange(state.last_error, 0);
    state.repeated_error *= kRepeatMemory;

    if (state.age == 0)
      std::fill_n(ring(lane, c), 3 * column.depth, static_cast<float>(expected.location));
    const OwnPredictor& predictor =
        column.predictor(std::max<std::int64_t>(state.age, 1), own_lag_);
    if (is_filled) {
      state.gap_variance = std::min(1 + variance_gain(predictor, 1, 2) * state.gap_variance +
                                        (state.level.seen == 0 ? 1.F : 0.F),
                                    1e12F);
    } else if (state.level.seen == 0) {
      // Shift the values that were filled in before the first observation to its level.
      Eigen::ArrayXf::Map(ring(lane, c), Eigen::Index{3} * column.depth) +=
          static_cast<float>(value - expected.location);
      state.gap_variance = 1;
    } else {
      const float weight = outlier_weight(lane, c, value);
      if (weight < 1)
        cleaned = static_cast<float>(expected.location + weight * (value - expected.location));
      // A value on a bound tells little of the size of its error.
      const Observation seen = units.observe(i, value);
      if (std::isfinite(seen.high - seen.low)) {
        const auto error = static_cast<float>(value - expected.location) / expected.after_gap;
        if (is_observed) {
          state.last_error = error;
          state.repeated_error =
              error * last_error > 0 ? std::min(std::abs(error), std::abs(last_error)) : 0;
        }
        const float size = std::abs(error) / predictor.scale;
        updates_long_run ? state.scale.add(size, weight, settings)
                         : state.scale.add_drawn(size, weight, settings);
      }
      if (!seen.is_held) state.leak += kLeakGain * weight * (1 - state.leak);
      if (seen.low < seen.high)
        state.leak = std::max((1 - kLeakGain) * state.leak - kLeakDecay, 0.F);
      state.gap_variance =
          1 + variance_gain(predictor, 2, 0.5F) * (expected.after_gap * expected.after_gap - 1);
    }

    if (!is_filled) {
      updates_long_run ? state.level.add(cleaned, settings.shift_threshold)
                       : state.level.add_recent(cleaned);
      state.last_observed = value;
    }
    ++state.age;
    float* const slot = ring(lane, c) + newest(state, column.depth);
    slot[0] = slot[column.depth] = cleaned;
    slot[std::ptrdiff_t{2} * column.depth] = value;
    deviations[i] =
        std::clamp(static_cast<float>(cleaned - state.level.level(settings.level_prior)),
                   -settings.largest_deviation, settings.largest_deviation);
  }
}

float Tracker::revise(int lane, int column, int age, float value) {
  const std::size_t at = entry(lane, column);
  const int depth = network_->tracking().columns[column].depth;
  if (age > std::min<std::int64_t>(depth, states_[at].age)) return 0;
  float* const slot = ring(lane, column) + (newest(states_[at], depth) + age - 1) % depth;
  const float change = value - slot[0];
  // advance() shifts earlier fills by the first observation's error. Do not count this change
  // twice.
  if (age == 1 && states_[at].level.seen == 0) expected_[at].location += change;
  slot[0] = slot[depth] = slot[std::ptrdiff_t{2} * depth] = value;
  return change;
}

const Eigen::ArrayXf& Tracker::own_weights(int lane, int column) const {
  const std::int64_t age = std::max<std::int64_t>(states_[entry(lane, column)].age, 1);
  return network_->tracking().columns[column].predictor(age, own_lag_).weights;
}

}  // namespace trbm::core
