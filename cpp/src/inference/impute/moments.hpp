#pragma once

#include <Eigen/Core>

#include "inference/gibbs.hpp"

namespace trbm::core {

/// A view that has no row list, as an Eigen matrix.
inline auto matrix_of(ConstRows rows) {
  using RowMajor = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  return Eigen::Map<const RowMajor, 0, Eigen::OuterStride<>>(rows.data, rows.rows, rows.cols,
                                                             Eigen::OuterStride<>(rows.stride));
}

/// The first two moments of a frame's RBM, in the model's units.
struct FrameMoments {
  Eigen::VectorXd mean;
  Eigen::VectorXd noise;       ///< E[Var(v | h)].
  Eigen::MatrixXd covariance;  ///< Of the visibles.
  Eigen::MatrixXd cross;       ///< Cov(h, v).
};

/// Exact where all columns are Gaussian and the hiddens are few; otherwise from Gibbs chains.
class MomentSolver {
 public:
  explicit MomentSolver(const Network& network);

  bool enumerates() const { return coupling_.size() > 0; }
  /// If it enumerates(). `rbm` has one row, and the hiddens' input is Gaussian around what that row
  /// gives, with covariance `spread`. The result's `cross` is then the regression of E[v] on that
  /// input, and its `covariance` is what the regression leaves.
  const FrameMoments& enumerate(const ConditionalRbm& rbm, const Eigen::MatrixXd& spread);
  /// If it does not.
  const FrameMoments& sample(const ConditionalRbm& rbm, Key key);

 private:
  Eigen::VectorXd add_shares(const Eigen::VectorXd& field);
  Eigen::MatrixXd hidden_products() const;

  const Network* network_;
  Eigen::MatrixXd weights_;
  Eigen::VectorXd precision_;
  FrameMoments moments_;

  // A hidden state is a row of `low_` followed by a row of `high_`.
  Eigen::MatrixXd low_, high_;
  Eigen::MatrixXd coupling_;  ///< For each state, the part of its log-weight that never changes.
  Eigen::MatrixXd log_weights_;
  Eigen::ArrayXXf state_weights_, shares_;
  Eigen::MatrixXd points_;  ///< A column each, with mean zero and unit covariance.

  Gibbs gibbs_;
  Buffer means_, scratch_, transposed_, states_, visible_products_, hidden_products_;
};

}  // namespace trbm::core
