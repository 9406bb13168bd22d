#include "alarms/regression.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <utility>

namespace trbm::core {

CrossRegression::CrossRegression(std::vector<int> columns, double least_scale)
    : columns_(std::move(columns)), least_scale_(least_scale) {
  if (columns_.size() < 2) columns_.clear();
  const auto n = std::ssize(columns_);
  mean_ = inverse_scale_ = standard_ = product_ = diagonal_ = Eigen::VectorXd::Zero(n);
  precision_ = updates_ = Eigen::MatrixXd::Identity(n, n);
}

Eigen::ArrayXXd CrossRegression::fit(const Eigen::ArrayXXd& rows) {
  const auto n = std::ssize(columns_);
  Eigen::ArrayXXd x = rows(columns_, Eigen::placeholders::all);
  const Eigen::ArrayXXd seen = (!x.isNaN()).cast<double>();
  const Eigen::ArrayXd counts = seen.rowwise().sum().max(1);
  mean_ = x.isNaN().select(0, x).rowwise().sum() / counts;
  x = x.isNaN().select(0, x.colwise() - mean_);
  const Eigen::ArrayXd scale = (x.square().rowwise().sum() / counts).sqrt();
  inverse_scale_ = (scale > 1e-9 * mean_.abs()).select(scale.max(least_scale_).inverse(), 0);
  x.colwise() *= inverse_scale_;

  // Correlations are pairwise-complete: each uses the rows that have both columns. Such a matrix
  // may be indefinite, so the ridge starts at columns / rows, and doubles until half of it makes
  // the matrix positive definite.
  const Eigen::MatrixXd values = x.matrix(),
                        squares = x.square().matrix() * seen.matrix().transpose();
  Eigen::MatrixXd correlation = (values * values.transpose()).array() /
                                (squares.array() * squares.transpose().array()).sqrt().max(1e-300);
  correlation.diagonal().setOnes();
  const auto n_rows = static_cast<double>(rows.cols());
  const Eigen::MatrixXd identity = Eigen::MatrixXd::Identity(n, n);
  double ridge = static_cast<double>(n) / n_rows;
  const auto factors = [&](double added) {
    return Eigen::LLT<Eigen::MatrixXd>(correlation + added * identity);
  };
  while (factors(ridge / 2).info() != Eigen::Success) ridge *= 2;
  precision_ = factors(ridge).solve(identity);

  Eigen::ArrayXXd left(rows.rows(), rows.cols());
  for (Eigen::Index t = 0; t < rows.cols(); ++t) {
    residuals(rows.col(t), left.col(t));
    const double leverage = standard_.dot(product_) / n_rows;
    left.col(t) /= std::max(1 - leverage, 0.1);
  }
  return left;
}

void CrossRegression::residuals(const Eigen::Ref<const Eigen::ArrayXd>& row,
                                Eigen::Ref<Eigen::ArrayXd> out) {
  const auto n = std::ssize(columns_);
  const auto is_missing = [&](Eigen::Index i) { return std::isnan(row[columns_[i]]); };
  for (Eigen::Index i = 0; i < n; ++i) {
    standard_[i] = is_missing(i) ? 0 : (row[columns_[i]] - mean_[i]) * inverse_scale_[i];
  }
  product_.noalias() = precision_ * standard_;
  diagonal_ = precision_.diagonal();
  for (Eigen::Index i = 0, done = 0; i < n; ++i) {
    if (!is_missing(i)) continue;
    auto update = updates_.col(done);
    update = precision_.col(i);
    for (Eigen::Index k = 0; k < done; ++k) update -= updates_(i, k) * updates_.col(k);
    const double root = std::sqrt(update[i]);
    update /= root;
    product_ -= product_[i] / root * update;
    diagonal_ -= update.cwiseAbs2();
    ++done;
  }
  out = NAN;
  for (Eigen::Index i = 0; i < n; ++i) {
    if (!is_missing(i)) out[columns_[i]] = product_[i] / std::sqrt(diagonal_[i]);
  }
}

}  // namespace trbm::core
