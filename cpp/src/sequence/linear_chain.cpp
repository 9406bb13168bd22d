#include "sequence/linear_chain.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <numeric>

#include "support/linear_algebra.hpp"

namespace trbm::core {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr double kLargestVariance = 1e4;

/// R with R R' = covariance, which may be singular.
MatrixXd root_of(const MatrixXd& covariance) {
  if (covariance.size() == 0) return covariance;
  const Eigen::LDLT<MatrixXd> factor(covariance);
  const MatrixXd lower =
      MatrixXd(factor.matrixL()) * factor.vectorD().cwiseMax(0).cwiseSqrt().asDiagonal();
  return factor.transpositionsP().transpose() * lower;
}

/// (covariance⁻¹ + precision)⁻¹, although either may be singular.
MatrixXd narrow(const MatrixXd& covariance, const MatrixXd& precision) {
  const MatrixXd root = root_of(covariance);
  MatrixXd inner = times(root.transpose(), times(precision, root));
  inner.diagonal().array() += 1;
  return times(root, inner.ldlt().solve(MatrixXd(root.transpose())));
}

}  // namespace

void LinearChain::State::extend(const std::vector<Unknown>& fresh, const VectorXd& offset,
                                const MatrixXd& slopes, const MatrixXd& noise) {
  const Index n = mean.size(), m = offset.size();
  const VectorXd means = offset + slopes.transpose() * mean;
  const MatrixXd cross = times(covariance, slopes);
  unknowns.insert(unknowns.end(), fresh.begin(), fresh.end());
  mean.conservativeResize(n + m);
  mean.tail(m) = means;
  for (Index i = 0; i < n + m; ++i)
    mean[i] = std::clamp(mean[i], unknowns[i].lowest, unknowns[i].highest);
  covariance.conservativeResize(n + m, n + m);
  covariance.topRightCorner(n, m) = cross;
  covariance.bottomLeftCorner(m, n) = cross.transpose();
  const MatrixXd own = noise + times(slopes.transpose(), cross);
  // Symmetrise, because the measurement update never shrinks an antisymmetric rounding error.
  covariance.bottomRightCorner(m, m) = (own + own.transpose()) / 2;
}

/// Unstable links would let variances overflow in a long gap, so they are also scaled back here.
void LinearChain::State::keep(const std::vector<Index>& kept) {
  for (std::size_t i = 0; i < kept.size(); ++i) unknowns[i] = unknowns[kept[i]];
  unknowns.resize(kept.size());
  mean = mean(kept).eval();
  covariance = covariance(kept, kept).eval();
  const double largest = kept.empty() ? 0 : covariance.diagonal().maxCoeff();
  if (largest > kLargestVariance) covariance *= kLargestVariance / largest;
}

void LinearChain::add(std::int64_t time, const Entries& entries) {
  const Index m = std::ssize(entries.fresh), s = entries.surprise.size();
  Step& step = steps_.emplace_back();
  step.time = time;
  step.before = state_;
  step.fresh = entries.fresh;

  const Cholesky seen(entries.covariance.bottomRightCorner(s, s));
  const auto whiten = [&](const MatrixXd& columns) -> MatrixXd {
    return seen.exists() ? seen.whiten(columns) : 0 * columns;
  };
  const MatrixXd shared = whiten(entries.covariance.bottomLeftCorner(s, m));
  const VectorXd surprise = whiten(entries.surprise);
  step.sensors = whiten(entries.gains.rightCols(s).transpose()).transpose();
  step.readings = surprise + step.sensors.transpose() * state_.mean;
  step.slopes = entries.gains.leftCols(m) - times(step.sensors, shared);
  step.offset =
      entries.mean.head(m) + shared.transpose() * surprise - step.slopes.transpose() * state_.mean;
  step.noise = entries.covariance.topLeftCorner(m, m) - times(shared.transpose(), shared);

  const MatrixXd cross = times(state_.covariance, step.sensors);
  const Cholesky spread(MatrixXd::Identity(s, s) + times(step.sensors.transpose(), cross));
  if (cross.size() > 0 && spread.exists()) {
    const MatrixXd gain = spread.whiten(cross.transpose());
    state_.mean += gain.transpose() * spread.whiten(surprise).col(0);
    state_.covariance -= times(gain.transpose(), gain);
  }
  state_.extend(step.fresh, step.offset, step.slopes, step.noise);
  step.kept.resize(state_.unknowns.size());
  std::iota(step.kept.begin(), step.kept.end(), 0);
}

void LinearChain::keep(const std::vector<Index>& kept) {
  state_.keep(kept);
  if (!steps_.empty()) steps_.back().kept = kept;
}

Index LinearChain::waiting_size() const {
  Index size = 0;
  for (const Step& step : steps_) {
    size += step.before.covariance.size() + step.sensors.size() + 2 * step.slopes.size() +
            3 * step.noise.size();
  }
  return size;
}

LinearChain::Information LinearChain::pass_backward() {
  const Index last = state_.mean.size();
  Information later{VectorXd::Zero(last), MatrixXd::Zero(last, last)};
  for (auto step = steps_.rbegin(); step != steps_.rend(); ++step) {
    const Index n = step->slopes.rows(), m = step->slopes.cols();
    VectorXd linear = VectorXd::Zero(n + m);
    MatrixXd precision = MatrixXd::Zero(n + m, n + m);
    linear(step->kept) = later.linear;
    precision(step->kept, step->kept) = later.precision;
    const auto with_fresh = precision.rightCols(m);
    step->narrowed = narrow(step->noise, with_fresh.bottomRows(m));
    step->target = step->narrowed * linear.tail(m);
    step->pull = times(step->narrowed, with_fresh.transpose());
    // Substitute offset + slopes' state + noise for the frame's unknowns, integrate the noise out,
    // and add the observed entries. `coupling` is the precision between the state and that noise.
    // The three updates of the precision are one product, of which only the symmetric part counts.
    const MatrixXd coupling = with_fresh.topRows(n) + times(step->slopes, with_fresh.bottomRows(m));
    MatrixXd left(n, 2 * m + step->sensors.cols()), right(left.rows(), left.cols());
    left << step->slopes, -times(coupling, step->narrowed), step->sensors;
    right << coupling + with_fresh.topRows(n), coupling, step->sensors;
    MatrixXd whole = times(left, right.transpose());
    whole += precision.topLeftCorner(n, n);
    later.precision = (whole + whole.transpose()) / 2;
    linear -= with_fresh * step->offset;
    later.linear = linear.head(n) + step->slopes * linear.tail(m) -
                   coupling * (step->narrowed * linear.tail(m)) + step->sensors * step->readings;
  }
  return later;
}

void LinearChain::settle_moments(std::int64_t end, Moments write) {
  if (first_waiting(end) >= end) return;
  const Information later = pass_backward();
  State state = steps_.front().before;
  state.covariance = narrow(state.covariance, later.precision);
  state.mean += state.covariance * (later.linear - later.precision * state.mean);
  for (; first_waiting(end) < end; steps_.pop_front()) {
    const Step& step = steps_.front();
    const Index n = step.slopes.rows(), m = step.slopes.cols();
    const MatrixXd left = MatrixXd::Identity(m, m) - step.pull.rightCols(m);
    state.extend(step.fresh, left * step.offset + step.target,
                 times(step.slopes, left.transpose()) - step.pull.leftCols(n).transpose(),
                 step.narrowed);
    for (Index i = n; i < n + m; ++i)
      write(state.unknowns[i], state.mean[i], state.covariance(i, i));
    state.keep(step.kept);
  }
}

void LinearChain::settle_corrections(std::int64_t end, FunctionRef<void(Correction)> write) {
  if (first_waiting(end) >= end) return;
  pass_backward();
  for (; first_waiting(end) < end; steps_.pop_front()) {
    Step& step = steps_.front();
    if (step.pull.isZero(0)) continue;
    std::vector<Unknown>& unknowns = step.before.unknowns;
    unknowns.insert(unknowns.end(), step.fresh.begin(), step.fresh.end());
    const MatrixXd noise = root_of(times(step.pull.rightCols(step.pull.rows()), step.narrowed));
    write({std::move(unknowns), step.target.cast<float>(), step.pull.cast<float>(),
           noise.cast<float>()});
  }
}

}  // namespace trbm::core
