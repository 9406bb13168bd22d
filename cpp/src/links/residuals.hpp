/// Converts between a frame's values and the residuals that the RBM models. A tracked column's
/// residual is its value minus its location, over its scale, warped to normal tails and whitened by
/// the Gaussian factors. Other columns are unchanged. Each function takes whole rows, and none
/// allocates.
#pragma once

#include <span>

#include "links/tracker.hpp"

namespace trbm::core {

/// Predicted and sampled values are clipped to this, in standardised units.
constexpr float kFarthestValue = 1e6F;

using Expectations = std::span<const Expectation>;

/// How far below and above its residual the interval of each censored entry reaches. Both are zero
/// for an entry that is a point, and empty if the network has no censored column.
struct Intervals {
  Intervals slice(int first, int count) const {
    return below.rows > 0 ? Intervals{below.slice(first, count), above.slice(first, count)} : *this;
  }
  Rows below, above;
};

/// Turns the observed entries of `frame` into residuals, in place, and returns the log-Jacobian of
/// that map. `intervals` has one row.
double to_residuals(const Network& network, Expectations expected, float* frame,
                    const Intervals& intervals);

/// The inverse, in place, for the entries that `observed` lacks. The others are copied from it.
void to_values(const Network& network, Expectations expected, const float* observed, float* frame);

/// Rounds or clips drawn values to what their columns can hold.
void censor(const Network& network, Expectations expected, const float* observed, Key key,
            float* frame);

/// Turns the means and variances of the residuals that `observed` lacks into those of the values.
void to_value_moments(const Network& network, Expectations expected, const float* observed,
                      float* mean, float* variance);

/// Writes the expected frame in the user's units, from a `mean` as Units::typical gives it. For
/// tracked entries that `observed` lacks, the residual is taken as normal and integrated over. It
/// overwrites `mean` and `variance`.
template <class T>
void write_means(const Network& network, Expectations expected, const float* observed, float* mean,
                 float* variance, T* out);

}  // namespace trbm::core
