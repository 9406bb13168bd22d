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

  /// Whether the visibles' means are linear in the hiddens, and those few enough to enumerate.
  bool is_exact() const { return points_.size() > 0; }
  /// If it is_exact(). `rbm` has one row, and the hiddens' input is normal around what that row
  /// gives, with covariance `spread`. The result's `cross` is then the regression of E[v] on that
  /// input, and its `covariance` is what the regression leaves.
  const Linearisation& enumerate(const ConditionalRbm& rbm, const Eigen::MatrixXd& spread);
  /// If it is not.
  const Linearisation& sample(const ConditionalRbm& rbm, Key key);

 private:
  const Network* network_;
  Solver solver_;
  Linearisation result_;
  Eigen::MatrixXd weights_;
  Eigen::MatrixXd points_;  ///< A column each, with mean zero and unit covariance.
  Buffer visible_row_, hidden_row_;
  Buffer states_, fields_, means_, transposed_, visible_products_, hidden_products_;
};

}  // namespace trbm::core
