#include "likelihood/annealer.hpp"

#include <algorithm>
#include <cmath>

#include "inference/folding.hpp"
#include "support/logistic.hpp"

namespace trbm::core {
namespace {

constexpr int kSettlingShare =
    16;  // The reverse chain first settles for this fraction of the steps.

/// Steps crowd a little toward the target, where chains mix slowest.
float beta_at(int step, int steps) {
  const double share = std::min(1.0, static_cast<double>(step) / steps);
  return static_cast<float>(share * (1.4 - 0.4 * share));
}

}  // namespace

double Annealer::cost_per_step(const Network& network) {
  const double visibles = network.n_visible(), hiddens = network.n_hidden();
  return 30 + 0.4 * (visibles + hiddens) + 0.012 * visibles * hiddens;
}

Annealer::Annealer(const Network& network, int capacity)
    : network_(&network),
      tabulate_(capacity >= kernels::kRowsToTabulate),
      visible_bias_(capacity, network.n_visible()),
      visible_(capacity, network.n_visible()),
      starts_(capacity, network.n_visible()),
      free_(capacity, network.n_visible()),
      base_(capacity, network.n_hidden()),
      linear_(capacity, network.n_hidden()),
      quadratic_(capacity, network.n_hidden()),
      hidden_slope_(capacity, network.n_hidden()),
      hidden_(capacity, network.n_hidden()),
      keys_(capacity),
      at_base_(capacity),
      work_(capacity),
      hidden_bias_(network.n_hidden()) {}

void Annealer::pose(int i, const ConditionalRbm& rbm, int row, const float* observed,
                    const float* start, Key key) {
  const Columns& columns = network_->visible_columns();
  const float* bias = rbm.visible_bias().row(row);
  for (int j = 0; j < columns.size(); ++j) {
    const bool free = is_free(observed, j), gaussian = columns.is_gaussian(j);
    free_.all().row(i)[j] = free ? 1 : 0;
    visible_bias_.all().row(i)[j] = gaussian ? 0 : bias[j];
    starts_.all().row(i)[j] = free ? start[j] - (gaussian ? bias[j] : 0) : 0;
  }
  keys_[i] = key;
  at_base_[i] = fold(rbm, row, observed, 1, hidden_bias_);
  at_base_[i] += fit_path(i);
}

/// Splits hidden_bias_ into row i's path, and returns the log partition function at its start.
double Annealer::fit_path(int i) {
  const ConstRows weights = (*network_)[network_->layout().weights];
  auto base = row_of(base_.all(), i), linear = row_of(linear_.all(), i);
  auto quadratic = row_of(quadratic_.all(), i), reach = row_of(hidden_slope_.all(), i);
  linear = reach = 0;
  double log_partition = 0;
  for (int j = 0; j < network_->n_visible(); ++j) {
    if (free_.all().row(i)[j] == 0) continue;
    if (network_->visible_columns().is_gaussian(j)) {
      reach += row_of(weights, j).abs().sum() * row_of(network_->up(), j).abs();
    } else {
      const double bias = visible_bias_.all().row(i)[j];
      linear -= static_cast<float>(logistic(bias)) * row_of(weights, j);
      log_partition += softplus(bias);
    }
  }
  // The part of a bias that the Gaussian visibles can never outweigh stays in the base.
  base = hidden_bias_.cast<float>() - linear;
  quadratic = base.min(reach).max(-reach);
  base -= quadratic;
  for (int j = 0; j < base.size(); ++j) {
    // A saturated unit's bias can be so large that rounding it would show.
    const double exact = hidden_bias_[j] - linear[j] - quadratic[j];
    log_partition += softplus(exact);
  }
  return log_partition;
}

void Annealer::run(int count, int steps, Bracket* out, FunctionRef<void(double)> tick) {
  count_ = count;
  draws_ = 0;
  any_clamped_ = false;
  for (int i = 0; i < count; ++i) any_clamped_ |= (row_of(free_.all(), i) == 0).any();

  std::ranges::fill(work_, 0);
  for (int step = 0; step < steps; ++step) {
    sweep(beta_at(step, steps), beta_at(step + 1, steps));
    tick(0.5 / steps);
  }
  for (int i = 0; i < count; ++i) out[i].forward = at_base_[i] + work_[i];

  std::ranges::fill(work_, 0);
  ops().clamp(visible_.top(count), starts_.top(count));
  draw_hiddens(1, 1);
  for (int step = steps + steps / kSettlingShare; step > 0; --step) {
    sweep(beta_at(step, steps), beta_at(step - 1, steps));
    tick(step <= steps ? 0.5 / steps : 0);
  }
  for (int i = 0; i < count; ++i) out[i].reverse = at_base_[i] - work_[i];
}

/// Draws the visibles and then the hiddens at `beta`, and counts the work of moving to the next.
void Annealer::sweep(float beta, float next_beta) {
  const Rows visible = visible_.top(count_);
  ops().bit_product(visible, {}, hidden_.top(count_), network_->down(), tabulate_);
  ops().mix(visible, beta, visible, 1, visible_bias_.top(count_));
  ops().sample(visible, visible, network_->units(), 1, {keys_.data(), draws_++});
  if (any_clamped_) ops().multiply(visible, visible, free_.top(count_));
  draw_hiddens(beta, next_beta);
}

void Annealer::draw_hiddens(float beta, float next_beta) {
  const Rows slope = hidden_slope_.top(count_);
  const Rows quadratic = network_->layout().shape.gaussian ? quadratic_.top(count_) : Rows{};
  ops().product(slope, linear_.top(count_), visible_.top(count_), network_->up());
  ops().sample_on_path(hidden_.top(count_), work_.data(),
                       {base_.top(count_), slope, quadratic, beta, next_beta},
                       {keys_.data(), draws_++});
}

}  // namespace trbm::core
