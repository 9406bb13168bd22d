#include "rbm/annealer.hpp"

#include <algorithm>
#include <cmath>

#include "support/logistic.hpp"

namespace trbm::core {
namespace {

/// The reverse chain first settles for this fraction of the steps.
constexpr int kSettlingShare = 16;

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
      folded_(network) {}

void Annealer::pose(int i, const ConditionalRbm& rbm, int row, const float* observed,
                    const float* start, Key key) {
  folded_.fold(rbm, row, observed);
  auto free = row_of(free_.all(), i);
  free = 0;
  for (const int j : folded_.free) free[j] = 1;
  row_of(visible_bias_.all(), i) = folded_.visible_bias;
  row_of(starts_.all(), i) =
      (free > 0).select(Eigen::ArrayXf::Map(start, free.size()) - folded_.anchor, 0);
  keys_[i] = key;
  at_base_[i] = folded_.log_weight + fit_path(i);
  for (const FoldedRbm::Part& part : folded_.parts) {
    at_base_[i] += part.units->log_normaliser(observed, folded_.visible_bias.data());
  }
}

/// Splits the hidden bias into row i's path, and returns the log of the hiddens' sum at its start.
double Annealer::fit_path(int i) {
  const Rows means = visible_.all().slice(i, 1);
  network_->columns().means(means, visible_bias_.all().slice(i, 1));
  row_of(means, 0) *= -row_of(free_.all(), i);
  ops().product(linear_.all().slice(i, 1), {}, means, network_->up());
  auto base = row_of(base_.all(), i), linear = row_of(linear_.all(), i);
  auto quadratic = row_of(quadratic_.all(), i), reach = row_of(hidden_slope_.all(), i);
  reach = 0;
  for (const int j : std::span(folded_.free).subspan(folded_.n_tabled)) {
    reach += row_of(network_->weights(), j).abs().sum() * row_of(network_->up(), j).abs();
  }
  // The part of a bias that those visibles can never outweigh stays in the base.
  base = folded_.hidden_bias.cast<float>() - linear;
  quadratic = base.min(reach).max(-reach);
  base -= quadratic;
  // A saturated unit's bias can be so large that rounding it would show.
  return (folded_.hidden_bias - widened(linear) - widened(quadratic)).unaryExpr(&softplus).sum();
}

void Annealer::run(std::span<Bracket* const> results, int steps, FunctionRef<void(double)> tick) {
  const int count = count_ = static_cast<int>(results.size());
  draws_ = 0;
  any_clamped_ = false;
  for (int i = 0; i < count; ++i) any_clamped_ |= (row_of(free_.all(), i) == 0).any();

  std::ranges::fill(work_, 0);
  for (int step = 0; step < steps; ++step) {
    sweep(beta_at(step, steps), beta_at(step + 1, steps));
    tick(0.5 / steps);
  }
  for (int i = 0; i < count; ++i) results[i]->forward = at_base_[i] + work_[i];

  std::ranges::fill(work_, 0);
  ops().clamp(visible_.top(count), starts_.top(count));
  draw_hiddens(1, 1);
  for (int step = steps + steps / kSettlingShare; step > 0; --step) {
    sweep(beta_at(step, steps), beta_at(step - 1, steps));
    tick(step <= steps ? 0.5 / steps : 0);
  }
  for (int i = 0; i < count; ++i) results[i]->reverse = at_base_[i] - work_[i];
}

/// Draws the visibles and then the hiddens at `beta`, and counts the work of moving to the next.
void Annealer::sweep(float beta, float next_beta) {
  const Rows visible = visible_.top(count_);
  ops().bit_product(visible, {}, hidden_.top(count_), network_->down(), tabulate_);
  ops().mix(visible, beta, visible, 1, visible_bias_.top(count_));
  network_->columns().sample(visible, visible, 1, {keys_.data(), draws_++});
  if (any_clamped_) ops().multiply(visible, visible, free_.top(count_));
  draw_hiddens(beta, next_beta);
}

void Annealer::draw_hiddens(float beta, float next_beta) {
  const Rows slope = hidden_slope_.top(count_);
  const bool curved = network_->columns().any(&UnitKind::follows_field);
  const Rows quadratic = curved ? quadratic_.top(count_) : Rows{};
  ops().product(slope, linear_.top(count_), visible_.top(count_), network_->up());
  ops().sample_on_path(hidden_.top(count_), work_.data(),
                       {base_.top(count_), slope, quadratic, beta, next_beta},
                       {keys_.data(), draws_++});
}

}  // namespace trbm::core
