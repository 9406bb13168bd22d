#pragma once

#include <Eigen/Core>

#include "rbm/solver.hpp"

namespace trbm::core {

/// The first two moments of a frame's RBM, in the model's units.
struct Linearisation {
  Eigen::VectorXd mean;
  Eigen::VectorXd noise;       ///< E[Var(v | h)].
  Eigen::MatrixXd covariance;  ///< Of the visibles.
  Eigen::MatrixXd cross;       ///< Cov(h, v).
};

class Lineariser {
 public:
  explicit Lineariser(const Network& network);

  /// Whether the visibles' means are linear in the hiddens, and the hiddens few enough to
  /// enumerate.
  bool is_exact() const { return points_.size() > 0; }
  /// Statistical linearisation by sigma points; requires is_exact(). `rbm` has one row. Its hidden
  /// bias is uncertain: normal around that row, with covariance `spread`. The result's `cross` is
  /// then the slope of the regression of E[v] on the hidden bias, and its `covariance` is the
  /// residual covariance.
  const Linearisation& enumerate(const ConditionalRbm& rbm, const Eigen::MatrixXd& spread);
  /// Estimates the moments from sampled hidden states; requires !is_exact().
  const Linearisation& sample(const ConditionalRbm& rbm, Key key);

 private:
  const Network* network_;
  Solver solver_;
  Linearisation result_;
  Eigen::MatrixXd weights_;
  Eigen::MatrixXd points_;  ///< Sigma points, one per column, with mean zero and unit covariance.
  Buffer visible_row_, hidden_row_;
  Buffer states_, fields_, means_, transposed_, visible_products_, hidden_products_;
};

}  // namespace trbm::core
