/// Censored entries, of which only an interval is known; see units/censored.cpp.
#pragma once

#include <optional>

#include "links/residuals.hpp"
#include "rbm/solver.hpp"

namespace trbm::core {

/// Converts the density of a frame, whose censored entries are set to points r within their
/// intervals, into the probability of those intervals. The ratio of probability to density is
///
///     E[ Π_i P(interval_i | h) / p(r_i | h) ]   over h given the frame at r.
///
/// The hidden states are enumerated if there are few, and else sampled. Each thread needs its own.
class IntervalMass {
 public:
  static constexpr int kMostExactHiddens = 10;

  explicit IntervalMass(const Network& network);
  static bool is_exact(const Network& network);

  /// The log of that ratio, for one RBM and one frame. It is 0 if no entry is censored.
  double log_ratio(const ConditionalRbm& rbm, ConstRows frame, const Intervals& intervals);

 private:
  std::optional<Solver> solver_;
  Buffer states_, fields_, rest_;
  Eigen::ArrayXd log_masses_, log_densities_;
};

/// Moves the censored entries of complete frames within their intervals, by Gibbs sweeps with a
/// slice sampler (Neal 2003). `hidden` and `fields` are scratch.
void draw_within(const ConditionalRbm& rbm, const Intervals& intervals, ConstRows observed,
                 const Key* keys, Rows frames, Rows hidden, Rows fields);

}  // namespace trbm::core
