#include "links/residuals.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace trbm::core {
namespace {

/// The least probability of a value that a column's kind rules out, so that scores stay finite.
constexpr double kLeastLeak = 1e-9;
/// In standard deviations. Up to this width, the midpoint rule is within 1% of an interval's mass.
constexpr double kNarrowInterval = 0.5;

/// Approximates the mean of a standard normal that is truncated below at x (the inverse Mills
/// ratio).
double mean_beyond(double x) { return (x + std::sqrt(x * x + 8 / std::numbers::pi)) / 2; }

double value_of(const TrackedColumn& column, const Expectation& expected, double residual) {
  const double error = expected.scale * TailWarp{column.settings.tail}.from_normal(residual);
  return std::clamp<double>(expected.location + error, -kFarthestValue, kFarthestValue);
}

/// Undoes the whitening of the missing entries, and calls `visit(column, its expectation)` for
/// each.
template <class Visit>
void for_each_missing(const Network& network, Expectations expected, const float* observed,
                      float* mean, float* variance, const Visit& visit) {
  network.tracking().factors.colour(mean, observed, variance);
  for (std::size_t c = 0; c < expected.size(); ++c) {
    const TrackedColumn& column = network.tracking().columns[c];
    if (!is_free(observed, column.place)) continue;
    const TrackerSettings& settings = column.settings;
    mean[column.place] = settings.factor_mean + settings.noise * mean[column.place];
    if (variance != nullptr) variance[column.place] *= settings.noise * settings.noise;
    visit(column, expected[c]);
  }
}

}  // namespace

double to_residuals(const Network& network, Expectations expected, float* frame,
                    const Intervals& intervals) {
  double change = 0;
  for (std::size_t c = 0; c < expected.size(); ++c) {
    const TrackedColumn& column = network.tracking().columns[c];
    const TrackerSettings& settings = column.settings;
    const int i = column.place;
    if (intervals.below.rows > 0) intervals.below.row(0)[i] = intervals.above.row(0)[i] = 0;
    if (std::isnan(frame[i])) continue;

    const Units& units = network.columns().group_of(i);
    const Observation seen = units.observe(i, units.unwrap(i, frame[i], expected[c].location));
    const TailWarp warp{settings.tail};
    const auto standardised = [&](double value) {
      return (value - expected[c].location) / expected[c].scale;
    };
    const auto scaled = [&](double normal) {
      return (normal - settings.factor_mean) / settings.noise;
    };
    const double error = standardised(seen.low), normal = warp.to_normal(error);
    if (seen.low == seen.high) {
      frame[i] = static_cast<float>(scaled(normal));
      // An angle's density sums over whole turns. The others are weighted as if the residual were
      // standard normal.
      double weight = seen.is_held ? 1 : expected[c].leak + kLeastLeak;
      for (const int turns : {-2, -1, 1, 2}) {
        if (seen.period == 0) break;
        const double other = standardised(seen.low + turns * seen.period),
                     its = warp.to_normal(other);
        weight += std::exp((normal * normal - its * its) / 2) * warp.slope(other, its) /
                  warp.slope(error, normal);
      }
      change += std::log(weight * warp.slope(error, normal) / expected[c].scale / settings.noise) -
                seen.log_slope;
      continue;
    }
    const double low = scaled(normal), high = scaled(warp.to_normal(standardised(seen.high)));
    change += std::log(1 - expected[c].leak + kLeastLeak);
    if (column.has_loadings && high - low < kNarrowInterval) {
      frame[i] = static_cast<float>((low + high) / 2);
      change += std::log(high - low);
      continue;
    }
    // Whitening mixes columns, so an interval cannot take part. It is standardised below by its
    // conditional mean and variance given the other entries.
    frame[i] = NAN;
    intervals.below.row(0)[i] = static_cast<float>(low);
    intervals.above.row(0)[i] = static_cast<float>(std::isinf(low) ? high : high - low);
  }

  const Factors& factors = network.tracking().factors;
  const Factors::Posterior posterior = factors.whiten(frame);
  for (int i = 0; i < intervals.below.cols && intervals.below.rows > 0; ++i) {
    float &below = intervals.below.row(0)[i], &above = intervals.above.row(0)[i];
    if (below == 0 && above == 0) continue;
    const auto [mean, stddev] = factors.conditional(posterior, i);
    const double low = (below - mean) / stddev;
    const double high = std::isinf(below) ? (above - mean) / stddev : low + above / stddev;
    double middle = std::isinf(low) ? -mean_beyond(-high) : (low + high) / 2;
    if (std::isinf(high)) middle = mean_beyond(low);
    frame[i] = static_cast<float>(middle);
    below = static_cast<float>(middle - low);
    above = static_cast<float>(high - middle);
  }
  return change + posterior.log_determinant;
}

void to_values(const Network& network, Expectations expected, const float* observed, float* frame) {
  const int n = network.n_visible();
  if (observed == nullptr ||
      std::any_of(observed, observed + n, [](float x) { return std::isnan(x); })) {
    for_each_missing(network, expected, observed, frame, nullptr,
                     [&](const TrackedColumn& column, const Expectation& one) {
                       frame[column.place] =
                           static_cast<float>(value_of(column, one, frame[column.place]));
                     });
  }
  for (int i = 0; i < n && observed != nullptr; ++i) {
    if (!is_free(observed, i)) frame[i] = observed[i];
  }
}

void censor(const Network& network, Expectations expected, const float* observed, Key key,
            float* frame) {
  for (std::size_t c = 0; c < expected.size(); ++c) {
    const int i = network.tracking().columns[c].place;
    if (!is_free(observed, i) || uniform(derive(key, i)) < expected[c].leak) continue;
    frame[i] = network.columns().group_of(i).censor(i, frame[i]);
  }
}

void to_value_moments(const Network& network, Expectations expected, const float* observed,
                      float* mean, float* variance) {
  for_each_missing(network, expected, observed, mean, variance,
                   [&](const TrackedColumn& column, const Expectation& one) {
                     const int i = column.place;
                     mean[i] = static_cast<float>(value_of(column, one, mean[i]));
                     variance[i] *= std::pow(one.scale * column.spread, 2.F);
                   });
}

template <class T>
void write_means(const Network& network, Expectations expected, const float* observed, float* mean,
                 float* variance, T* out) {
  const Columns& columns = network.columns();
  columns.to_user_units(mean, out);
  for_each_missing(network, expected, observed, mean, variance,
                   [&](const TrackedColumn& column, const Expectation& one) {
                     const int i = column.place;
                     const double stddev = std::sqrt(variance[i]);
                     const auto latent = [&](double normal) {
                       return value_of(column, one, mean[i] + stddev * normal);
                     };
                     out[columns.column_of(i)] =
                         static_cast<T>(columns.summarise(i, latent, one.leak).first);
                   });
}

template void write_means(const Network&, Expectations, const float*, float*, float*, float*);
template void write_means(const Network&, Expectations, const float*, float*, float*, double*);

}  // namespace trbm::core
