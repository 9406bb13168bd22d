/// Each column's regression on its own past and the known inputs.
#pragma once

#include <Eigen/Core>
#include <vector>

#include "learning/start/excerpt.hpp"

namespace trbm::core {

struct OwnQuestion {
  std::vector<int> columns, lags, input_lags;
  /// Whether to try the first few `lags`, the first few more and so on, anchored and not. The best
  /// at forecasting the last quarter of each part are averaged. Otherwise there is one plain fit.
  bool chooses = false;
  int first_frame = 0;  ///< Of a part, for a plain fit. Longer lags read its first value.
  /// Null, or per column of the data; see Teaching. A patchy one is kept short and is not anchored.
  const Eigen::ArrayXf* presence = nullptr;
};

struct OwnFit {
  Eigen::VectorXd weights;        ///< Of the first lags.
  Eigen::VectorXd input_weights;  ///< Lag after lag; empty if there are too many.
  double bias = 0, count = 0;
  double variance = 1;  ///< On the frames that it was fitted to.
  double optimism = 1;  ///< The factor by which that should grow on new frames.
  bool anchored = false;
  Eigen::ArrayXd step_errors;  ///< For each order that was tried, one step ahead and held out.
};

/// The orders worth trying on this much data, up to `longest`.
std::vector<int> own_orders(const Excerpt& excerpt, int longest, std::size_t columns);

std::vector<OwnFit> fit_own_pasts(const Excerpt& excerpt, const OwnQuestion& question,
                                  const Team& team, Job& job);
/// What a fit leaves of one column, and zero where that is unknown.
Eigen::ArrayXf own_residuals(const Excerpt& excerpt, const OwnQuestion& question, int column,
                             const OwnFit& fit);

}  // namespace trbm::core
