#include "inference/impute/moments.hpp"

#include <Eigen/Cholesky>

namespace trbm::core {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr int kMostEnumerated = 14;
constexpr int kPoints = 32;
/// Variances of a hidden's input: one too small to matter, and one that keeps a factor invertible.
constexpr double kSmallSpread = 0.05, kLeastSpread = 1e-6;
constexpr int kChains = 64, kSettling = 12, kCollected = 16;
constexpr int kSamples = kChains * kCollected;
constexpr double kLeastNoise = 1e-4;  // Of a binary unit, so that covariances can be inverted.

MatrixXd all_states(int units) {
  return MatrixXd::NullaryExpr(1 << units, units, [](Eigen::Index state, Eigen::Index unit) {
    return static_cast<double>(state >> unit & 1);
  });
}

/// Fixed, bell-shaped points in opposite pairs, whitened.
MatrixXd standard_points(int dimensions) {
  const MatrixXd half = MatrixXd::NullaryExpr(dimensions, kPoints / 2, [](auto unit, auto point) {
    return uniform(derive(0, unit, point)) - uniform(derive(1, unit, point));
  });
  MatrixXd points(dimensions, kPoints);
  points << half, -half;
  return MatrixXd(points * points.transpose() / kPoints).llt().matrixL().solve(points);
}

VectorXd vector_of(ConstRows row) { return row_of(row, 0).unaryExpr(kWiden); }

}  // namespace

MomentSolver::MomentSolver(const Network& network)
    : network_(&network),
      weights_(matrix_of(network[network.layout().weights]).unaryExpr(kWiden)),
      precision_(vector_of(network.precision())),
      gibbs_(network, kChains, true) {
  const int n_visible = network.n_visible(), n_hidden = network.n_hidden();
  moments_.noise = precision_.cwiseInverse();
  if (network.visible_columns().any_binary() || n_hidden > kMostEnumerated) {
    means_ = Buffer(kSamples, n_visible);
    scratch_ = Buffer(kChains, n_visible);
    transposed_ = Buffer(n_visible, kSamples);
    states_ = Buffer(kSamples, n_hidden);
    visible_products_ = Buffer(n_visible, n_visible);
    hidden_products_ = Buffer(n_visible, n_hidden);
    return;
  }
  points_ = standard_points(n_hidden);
  high_ = all_states(n_hidden / 2);
  low_ = all_states(n_hidden - n_hidden / 2);
  const MatrixXd whitened = precision_.cwiseSqrt().asDiagonal() * weights_;
  const MatrixXd low_drive = low_ * whitened.leftCols(low_.cols()).transpose();
  const MatrixXd high_drive = high_ * whitened.rightCols(high_.cols()).transpose();
  coupling_ = low_drive * high_drive.transpose();
  coupling_.colwise() += low_drive.rowwise().squaredNorm() / 2;
  coupling_.rowwise() += high_drive.rowwise().squaredNorm().transpose() / 2;
}

const FrameMoments& MomentSolver::enumerate(const ConditionalRbm& rbm, const MatrixXd& spread) {
  const VectorXd bias = vector_of(rbm.visible_bias());
  const VectorXd field =
      vector_of(rbm.hidden_bias()) + weights_.transpose() * bias.cwiseProduct(precision_);
  const double widest = spread.diagonal().maxCoeff();
  MatrixXd padded = spread;
  padded.diagonal().array() += kLeastSpread * widest;
  const Eigen::LLT<MatrixXd> factor(padded);
  const bool averages = widest > kSmallSpread && factor.info() == Eigen::Success;

  shares_.setZero(low_.rows(), high_.rows());
  MatrixXd means(field.size(), averages ? kPoints : 1);
  const MatrixXd offsets =
      averages ? MatrixXd(MatrixXd(factor.matrixL()) * points_) : MatrixXd(0 * field);
  for (Eigen::Index k = 0; k < means.cols(); ++k) means.col(k) = add_shares(field + offsets.col(k));
  const VectorXd on = means.rowwise().mean();
  MatrixXd hidden = hidden_products() / means.cols() - on * on.transpose();
  MatrixXd slopes = hidden;
  if (averages) {
    const MatrixXd with_points = points_ * means.transpose() / kPoints;
    hidden -= with_points.transpose() * with_points;
    slopes = factor.matrixU().solve(with_points);
  }
  moments_.mean = bias + weights_ * on;
  moments_.cross = slopes * weights_.transpose();
  moments_.covariance = weights_ * hidden * weights_.transpose();
  moments_.covariance.diagonal() += moments_.noise;
  return moments_;
}

/// Adds each state's probability to `shares_`, and returns E[h].
VectorXd MomentSolver::add_shares(const VectorXd& field) {
  const VectorXd low_field = low_ * field.head(low_.cols());
  const VectorXd high_field = high_ * field.tail(high_.cols());
  log_weights_ = (coupling_.colwise() + low_field).rowwise() + high_field.transpose();
  state_weights_ = (log_weights_.array() - log_weights_.maxCoeff()).cast<float>();
  state_weights_ = state_weights_.exp();
  state_weights_ *= 1 / state_weights_.sum();
  shares_ += state_weights_;
  const VectorXd low_shares = state_weights_.rowwise().sum().unaryExpr(kWiden);
  const VectorXd high_shares = state_weights_.colwise().sum().unaryExpr(kWiden);
  VectorXd on(field.size());
  on << low_.transpose() * low_shares, high_.transpose() * high_shares;
  return on;
}

/// The sum over states of share · h'h.
MatrixXd MomentSolver::hidden_products() const {
  const Eigen::Index n_low = low_.cols(), n_high = high_.cols();
  const MatrixXd shares = shares_.unaryExpr(kWiden);
  const VectorXd low_shares = shares.rowwise().sum(), high_shares = shares.colwise().sum();
  MatrixXd sums(n_low + n_high, n_low + n_high);
  sums.topLeftCorner(n_low, n_low) = low_.transpose() * low_shares.asDiagonal() * low_;
  sums.bottomRightCorner(n_high, n_high) = high_.transpose() * high_shares.asDiagonal() * high_;
  sums.topRightCorner(n_low, n_high) = low_.transpose() * (shares * high_);
  sums.bottomLeftCorner(n_high, n_low) = sums.topRightCorner(n_low, n_high).transpose();
  return sums;
}

const FrameMoments& MomentSolver::sample(const ConditionalRbm& rbm, Key key) {
  const ConditionalRbm chains = rbm.repeat(0, kChains);
  for (int chain = 0; chain < kChains; ++chain) gibbs_.set_key(chain, derive(key, chain));
  gibbs_.settle(chains, kSettling, {});
  const Rows means = means_.all();
  set_zero(means);
  for (int first = 0; first < kSamples; first += kChains) {
    gibbs_.sweep(chains, {.mean_sum = means.slice(first, kChains), .scratch = scratch_.all()});
    gibbs_.hidden(states_.all().slice(first, kChains));
  }

  const Rows mean = scratch_.top(1);
  set_zero(mean);
  ops().add_rows(mean.data, means);
  row_of(mean, 0) /= kSamples;
  ops().mix(means, 1, means, -1, mean.repeat(0, kSamples));
  ops().transpose(transposed_.all(), means);
  ops().product(visible_products_.all(), {}, transposed_.all(), means);
  ops().product(hidden_products_.all(), {}, transposed_.all(), states_.all());

  moments_.mean = vector_of(mean);
  moments_.covariance = matrix_of(visible_products_.all()).unaryExpr(kWiden) / kSamples;
  moments_.cross = matrix_of(hidden_products_.all()).transpose().unaryExpr(kWiden) / kSamples;
  for (int i = 0; i < network_->n_visible(); ++i) {
    if (network_->visible_columns().is_gaussian(i)) continue;
    const double variance = moments_.mean[i] * (1 - moments_.mean[i]);
    moments_.noise[i] = std::max(variance - moments_.covariance(i, i), kLeastNoise);
  }
  moments_.covariance.diagonal() += moments_.noise;
  return moments_;
}

}  // namespace trbm::core
