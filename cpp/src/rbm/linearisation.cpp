#include "rbm/linearisation.hpp"

#include <Eigen/Cholesky>

#include "support/linear_algebra.hpp"

namespace trbm::core {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr int kPoints = 32, kSettling = 12, kSamples = 1024;
/// If no hidden input has a variance above kSmallSpread, one point replaces the sigma points.
/// kLeastSpread is the relative jitter on the diagonal that keeps the Cholesky factor invertible.
constexpr double kSmallSpread = 0.05, kLeastSpread = 1e-6;
/// A floor on a unit's noise variance times its precision, so that covariances can be inverted.
constexpr double kLeastNoise = 1e-4;

/// Fixed sigma points: antithetic pairs from a triangular distribution, whitened to unit
/// covariance.
MatrixXd standard_points(int dimensions) {
  const MatrixXd half = MatrixXd::NullaryExpr(dimensions, kPoints / 2, [](auto unit, auto point) {
    return uniform(derive(0, unit, point)) - uniform(derive(1, unit, point));
  });
  MatrixXd points(dimensions, kPoints);
  points << half, -half;
  return MatrixXd(points * points.transpose() / kPoints).llt().matrixL().solve(points);
}

}  // namespace

Lineariser::Lineariser(const Network& network)
    : network_(&network),
      solver_(network, Effort::for_states(kSettling), 1),
      visible_row_(1, network.n_visible()),
      hidden_row_(1, network.n_hidden()) {
  const int n_visible = network.n_visible(), n_hidden = network.n_hidden();
  if ((row_of(network.columns().closed_forms(), 0) > 0).all() &&
      solver_.exact(nullptr) != nullptr) {
    weights_ = widened(array_of(network.weights()));
    points_ = standard_points(n_hidden);
    result_.noise = widened(row_of(network.columns().precisions(), 0)).inverse();
    return;
  }
  states_ = Buffer(kSamples, n_hidden);
  fields_ = means_ = Buffer(kSamples, n_visible);
  transposed_ = Buffer(n_visible, kSamples);
  visible_products_ = Buffer(n_visible, n_visible);
  hidden_products_ = Buffer(n_visible, n_hidden);
}

const Linearisation& Lineariser::enumerate(const ConditionalRbm& rbm, const MatrixXd& spread) {
  const double widest = spread.diagonal().maxCoeff();
  MatrixXd padded = spread;
  padded.diagonal().array() += kLeastSpread * widest;
  const Eigen::LLT<MatrixXd> factor(padded);
  const bool averages = widest > kSmallSpread && factor.info() == Eigen::Success;
  const MatrixXd offsets =
      averages ? MatrixXd(MatrixXd(factor.matrixL()) * points_) : MatrixXd::Zero(spread.rows(), 1);

  Enumeration& solved = *solver_.exact(nullptr);
  auto scratch = row_of(hidden_row_.all(), 0);
  MatrixXd means(offsets.rows(), offsets.cols());
  MatrixXd hidden = MatrixXd::Zero(spread.rows(), spread.cols());
  for (Eigen::Index k = 0; k < means.cols(); ++k) {
    scratch = row_of(rbm.hidden_bias, 0) + offsets.col(k).array().cast<float>();
    solved.solve({network_, rbm.visible_bias, hidden_row_.all()}, 0, nullptr);
    hidden += solved.hidden_covariance() / means.cols();
    solved.hidden_means(scratch.data());
    means.col(k) = widened(scratch);
  }
  const VectorXd on = means.rowwise().mean();
  MatrixXd slopes = hidden;
  if (averages) {
    means.colwise() -= on;
    const MatrixXd with_points = points_ * means.transpose() / kPoints;
    hidden += means * means.transpose() / kPoints - with_points.transpose() * with_points;
    slopes = factor.matrixU().solve(with_points);
  }
  result_.mean = widened(row_of(rbm.visible_bias, 0)).matrix() + weights_ * on;
  result_.cross = slopes * weights_.transpose();
  result_.covariance = times(times(weights_, hidden), weights_.transpose());
  result_.covariance.diagonal() += result_.noise;
  return result_;
}

const Linearisation& Lineariser::sample(const ConditionalRbm& rbm, Key key) {
  const Columns& columns = network_->columns();
  const Rows fields = fields_.all(), means = means_.all(), mean = visible_row_.all();
  solver_.draw_states(rbm, {}, key, states_.all());
  rbm.repeat(0, kSamples).visible_fields(states_.all(), fields);
  columns.means(means, fields);
  columns.variances(fields, fields);
  average(mean, fields, kSamples);
  result_.noise =
      widened(row_of(mean, 0)).max(kLeastNoise / widened(row_of(columns.precisions(), 0)));

  average(mean, means, kSamples);
  subtract(means, means, mean.repeat(0, kSamples));
  ops().transpose(transposed_.all(), means);
  ops().product(visible_products_.all(), {}, transposed_.all(), means);
  ops().product(hidden_products_.all(), {}, transposed_.all(), states_.all());
  result_.mean = widened(row_of(mean, 0));
  result_.covariance = widened(array_of(visible_products_.all())) / kSamples;
  result_.covariance.diagonal() += result_.noise;
  result_.cross = widened(array_of(hidden_products_.all())).transpose() / kSamples;
  return result_;
}

}  // namespace trbm::core
