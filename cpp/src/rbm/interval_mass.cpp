#include "rbm/interval_mass.hpp"

#include <algorithm>
#include <cmath>

#include "support/normal.hpp"

namespace trbm::core {
namespace {

constexpr int kSampledStates = 256, kStateSweeps = 20, kSliceSweeps = 3;
/// The slice sampler's random counters start here, beyond any that a Gibbs chain uses.
constexpr std::uint64_t kSliceDraws = std::uint64_t{1} << 33;

double log_sum_exp(const Eigen::ArrayXd& logs) {
  const double peak = logs.maxCoeff();
  return peak + std::log((logs - peak).exp().sum());
}

}  // namespace

bool IntervalMass::is_exact(const Network& network) {
  return !network.columns().any_censored() ||
         (network.n_hidden() <= kMostExactHiddens && network.columns().embeddings().empty());
}

IntervalMass::IntervalMass(const Network& network) {
  if (!network.columns().any_censored()) return;
  const bool exact = is_exact(network);
  solver_.emplace(network, exact ? Effort::exact(network) : Effort::for_states(kStateSweeps), 1);
  states_ = Buffer(exact ? 1 << network.n_hidden() : kSampledStates, network.n_hidden());
  for (int state = 0; exact && state < states_.rows(); ++state) {
    for (int j = 0; j < states_.cols(); ++j)
      states_.all().row(state)[j] = static_cast<float>(state >> j & 1);
  }
  fields_ = Buffer(states_.rows(), network.n_visible());
  rest_ = Buffer(1, network.n_visible());
  log_masses_ = log_densities_ = Eigen::ArrayXd::Zero(states_.rows());
}

double IntervalMass::log_ratio(const ConditionalRbm& rbm, ConstRows frame,
                               const Intervals& intervals) {
  if (!solver_) return 0;
  const auto is_interval = row_of(intervals.below, 0) + row_of(intervals.above, 0) > 0;
  if (!is_interval.any()) return 0;

  const bool exact = is_exact(*rbm.network);
  if (exact) {
    row_of(rest_.all(), 0) = is_interval.select(NAN, row_of(frame, 0));
    Enumeration& solved = *solver_->exact(nullptr);
    solved.solve(rbm, 0, rest_.all().data);
    log_masses_ = solved.state_weights().max(1e-300).log();
  } else {
    solver_->draw_states(rbm, frame, 0, states_.all());
    log_masses_.setZero();
  }
  log_densities_ = log_masses_;
  rbm.repeat(0, states_.rows()).visible_fields(states_.all(), fields_.all());

  for (int i = 0; i < frame.cols; ++i) {
    if (!is_interval[i]) continue;
    const double inverse = std::sqrt(rbm.network->columns().precisions().data[i]);
    const double below = inverse * intervals.below.row(0)[i],
                 above = inverse * intervals.above.row(0)[i];
    for (int state = 0; state < states_.rows(); ++state) {
      const double distance = inverse * (double{frame.row(0)[i]} - fields_.all().row(state)[i]);
      log_masses_[state] += log_between(distance - below, distance + above);
      log_densities_[state] += std::log(inverse) - distance * distance / 2;
    }
  }
  if (exact) return log_sum_exp(log_masses_) - log_sum_exp(log_densities_);
  log_masses_ -= log_densities_;
  return log_sum_exp(log_masses_) - std::log(states_.rows());
}

void draw_within(const ConditionalRbm& rbm, const Intervals& intervals, ConstRows observed,
                 const Key* keys, Rows frames, Rows hidden, Rows fields) {
  const float* precisions = rbm.network->columns().precisions().data;
  for (int sweep = 0; sweep < kSliceSweeps; ++sweep) {
    rbm.sample_hiddens(frames, 1, {keys, kSliceDraws + sweep}, hidden);
    rbm.visible_fields(hidden, fields);
    for (int row = 0; row < frames.rows; ++row) {
      for (int i = 0; i < frames.cols; ++i) {
        const float below = intervals.below.row(row)[i], above = intervals.above.row(row)[i];
        if (below + above == 0) continue;
        const Key key = derive(keys[row], kSliceDraws + sweep, i);
        const float field = fields.row(row)[i], distance = frames.row(row)[i] - field;
        const float reach =
            std::sqrt(distance * distance -
                      2 * std::log(static_cast<float>(1 - uniform(key))) / precisions[i]);
        const float low = std::max(observed.row(row)[i] - below, field - reach);
        const float high = std::min(observed.row(row)[i] + above, field + reach);
        frames.row(row)[i] = low + static_cast<float>(uniform(derive(key, 0))) * (high - low);
      }
    }
  }
}

}  // namespace trbm::core
