#include "inference/impute/moments.hpp"

namespace trbm::core {
namespace {

using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr int kMostEnumerated = 14;
constexpr int kChains = 64, kSettling = 12, kCollected = 16;
constexpr int kSamples = kChains * kCollected;
constexpr double kLeastNoise = 1e-4;  // Of a binary unit, so that covariances can be inverted.

MatrixXd all_states(int units) {
  return MatrixXd::NullaryExpr(1 << units, units, [](Eigen::Index state, Eigen::Index unit) {
    return static_cast<double>(state >> unit & 1);
  });
}

VectorXd vector_of(ConstRows row) { return row_of(row, 0).cast<double>(); }

}  // namespace

MomentSolver::MomentSolver(const Network& network)
    : network_(&network),
      weights_(matrix_of(network[network.layout().weights]).cast<double>()),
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
  high_ = all_states(n_hidden / 2);
  low_ = all_states(n_hidden - n_hidden / 2);
  const MatrixXd whitened = precision_.cwiseSqrt().asDiagonal() * weights_;
  const MatrixXd low_drive = low_ * whitened.leftCols(low_.cols()).transpose();
  const MatrixXd high_drive = high_ * whitened.rightCols(high_.cols()).transpose();
  coupling_ = low_drive * high_drive.transpose();
  coupling_.colwise() += low_drive.rowwise().squaredNorm() / 2;
  coupling_.rowwise() += high_drive.rowwise().squaredNorm().transpose() / 2;
}

const FrameMoments& MomentSolver::operator()(const ConditionalRbm& rbm, Key key) {
  if (coupling_.size() > 0) {
    enumerate(rbm);
  } else {
    sample(rbm, key);
  }
  moments_.covariance.diagonal() += moments_.noise;
  return moments_;
}

void MomentSolver::enumerate(const ConditionalRbm& rbm) {
  const Eigen::Index n_low = low_.cols(), n_high = high_.cols();
  const VectorXd bias = vector_of(rbm.visible_bias());
  const VectorXd field =
      vector_of(rbm.hidden_bias()) + weights_.transpose() * bias.cwiseProduct(precision_);
  const VectorXd low_field = low_ * field.head(n_low), high_field = high_ * field.tail(n_high);
  log_weights_ = (coupling_.colwise() + low_field).rowwise() + high_field.transpose();
  state_weights_ = (log_weights_.array() - log_weights_.maxCoeff()).cast<float>();
  state_weights_ = state_weights_.array().exp();
  MatrixXd& shares = log_weights_;
  shares = state_weights_.cast<double>();
  shares /= shares.sum();

  const VectorXd low_shares = shares.rowwise().sum(), high_shares = shares.colwise().sum();
  MatrixXd hidden(n_low + n_high, n_low + n_high);
  hidden.topLeftCorner(n_low, n_low) = low_.transpose() * low_shares.asDiagonal() * low_;
  hidden.bottomRightCorner(n_high, n_high) = high_.transpose() * high_shares.asDiagonal() * high_;
  hidden.topRightCorner(n_low, n_high) = low_.transpose() * (shares * high_);
  hidden.bottomLeftCorner(n_high, n_low) = hidden.topRightCorner(n_low, n_high).transpose();
  const VectorXd on = hidden.diagonal();
  hidden -= on * on.transpose();

  moments_.mean = bias + weights_ * on;
  moments_.cross = hidden * weights_.transpose();
  moments_.covariance = weights_ * moments_.cross;
}

void MomentSolver::sample(const ConditionalRbm& rbm, Key key) {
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
  moments_.covariance = matrix_of(visible_products_.all()).cast<double>() / kSamples;
  moments_.cross = matrix_of(hidden_products_.all()).transpose().cast<double>() / kSamples;
  for (int i = 0; i < network_->n_visible(); ++i) {
    if (network_->visible_columns().is_gaussian(i)) continue;
    const double variance = moments_.mean[i] * (1 - moments_.mean[i]);
    moments_.noise[i] = std::max(variance - moments_.covariance(i, i), kLeastNoise);
  }
}

}  // namespace trbm::core
