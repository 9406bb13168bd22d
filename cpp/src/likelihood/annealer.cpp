#include "likelihood/annealer.hpp"

#include <algorithm>
#include <cmath>

#include "inference/folding.hpp"

namespace trbm::core {
namespace {

constexpr int kBurnInShare = 16;  // The reverse chain first settles for this fraction of the steps.

constexpr float kPower = 1, kFloorV = 0.01F, kFloorH = 0.01F, kTop = 1;
constexpr int kRounds = 4, kRoundSteps = 16;

/// Steps crowd toward the target, where chains mix slowest.
float beta_at(int step, int steps) {
  return static_cast<float>(1 - std::pow(1 - static_cast<double>(step) / steps, kPower));
}

float log_odds(float p, float floor) { return std::log((p + floor) / (1 - p + floor)); }

double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

}  // namespace

double Annealer::cost_per_step(const Network& network) {
  const double visibles = network.n_visible(), hiddens = network.n_hidden();
  return 30 + 0.5 * (visibles + hiddens) + 0.015 * visibles * hiddens;
}

Annealer::Annealer(const Network& network, int capacity)
    : network_(&network),
      tabulate_(capacity >= kernels::kRowsToTabulate),
      visible_(capacity, network.n_visible()),
      hidden_(capacity, network.n_hidden()),
      states_(capacity, network.n_visible()),
      starts_(capacity, network.n_visible()),
      free_(capacity, network.n_visible()),
      visible_weights_(capacity, network.n_visible()),
      visible_mean_(capacity, network.n_visible()),
      hidden_mean_(capacity, network.n_hidden()),
      hidden_states_(capacity, network.n_hidden()),
      keys_(capacity),
      constants_(capacity),
      work_(capacity),
      folded_(network.n_hidden()) {}

void Annealer::pose(int i, const ConditionalRbm& rbm, int row, const float* observed,
                    const float* start, Key key) {
  const Columns& columns = network_->visible_columns();
  const float* bias = rbm.visible_bias().row(row);
  keys_[i] = key;
  constants_[i] = fold(rbm, row, observed, 1, folded_);
  row_of(hidden_.bias.all(), i) = folded_.cast<float>();
  for (int j = 0; j < columns.size(); ++j) {
    const bool free = is_free(observed, j), gaussian = columns.is_gaussian(j);
    free_.all().row(i)[j] = free ? 1 : 0;
    visible_.bias.all().row(i)[j] = gaussian ? 0 : bias[j];
    starts_.all().row(i)[j] = free ? start[j] - (gaussian ? bias[j] : 0) : 0;
  }
}

void Annealer::run(int count, int steps, Bracket* out, FunctionRef<void(double)> tick) {
  count_ = count;
  draws_ = 0;
  any_clamped_ = false;
  for (int i = 0; i < count; ++i) any_clamped_ |= (row_of(free_.all(), i) == 0).any();
  fit_base();

  for (int i = 0; i < count; ++i) out[i].reverse = work_[i] = constants_[i] + base_log_partition(i);
  for (int step = 0; step < steps; ++step) {
    const float beta = beta_at(step, steps);
    sweep(beta, static_cast<double>(beta_at(step + 1, steps)) - beta);
    tick(0.5 / steps);
  }
  for (int i = 0; i < count; ++i) {
    out[i].forward = work_[i];
    work_[i] = out[i].reverse;
  }

  ops().clamp(states_.top(count), starts_.top(count));
  draw_hiddens(1, 0);
  for (int step = steps + steps / kBurnInShare; step > 0; --step) {
    const float beta = beta_at(std::min(step, steps), steps);
    sweep(beta, static_cast<double>(beta) - beta_at(std::min(step - 1, steps), steps));
    tick(step <= steps ? 0.5 / steps : 0);
  }
  for (int i = 0; i < count; ++i) out[i].reverse = work_[i];
}

/// Gives the base roughly the target's means, which a few short annealings find.
void Annealer::fit_base() {
  const Columns& columns = network_->visible_columns();
  const Rows visible_sum = visible_mean_.top(count_), hidden_sum = hidden_mean_.top(count_);
  copy(visible_.base.top(count_), visible_.bias.top(count_));
  copy(hidden_.base.top(count_), hidden_.bias.top(count_));
  set_zero(visible_sum);
  set_zero(hidden_sum);
  for (int i = 0; i < count_; ++i)
    std::fill_n(hidden_states_.top(count_).row(i), hidden_states_.top(count_).stride, 0U);
  set_offsets();
  int samples = 0;
  for (int round = 0; round < kRounds; ++round) {
    for (int step = 0; step < kRoundSteps; ++step) {
      const bool top = step >= kRoundSteps / 2;
      sweep(kTop * (top ? 1.F : 2.F * step / kRoundSteps), 0);
      if (!top) continue;
      ++samples;
      const Rows v = visible_.change.top(count_), h = hidden_.change.top(count_);
      ops().mix(v, kTop, v, 1, visible_.base.top(count_));
      ops().means(v, v, network_->units());
      ops().mix(visible_sum, 1, visible_sum, 1, v);
      ops().mix(h, kTop, h, 1, hidden_.base.top(count_));
      ops().sigmoid(h, h, {});
      ops().mix(hidden_sum, 1, hidden_sum, 1, h);
    }
    for (int i = 0; i < count_; ++i) {
      for (int j = 0; j < columns.size(); ++j) {
        const float mean = visible_sum.row(i)[j] / samples;
        visible_.base.all().row(i)[j] = columns.is_gaussian(j) ? mean : log_odds(mean, kFloorV);
      }
      for (int j = 0; j < hidden_sum.cols; ++j) {
        hidden_.base.all().row(i)[j] = log_odds(hidden_sum.row(i)[j] / samples, kFloorH);
      }
    }
    set_offsets();
  }
}

void Annealer::set_offsets() {
  for (Side* side : {&visible_, &hidden_}) {
    ops().mix(side->offset.top(count_), 1, side->bias.top(count_), -1, side->base.top(count_));
  }
  ops().multiply(visible_weights_.top(count_), visible_.offset.top(count_),
                 network_->precision().repeat(0, count_));
}

double Annealer::base_log_partition(int i) const {
  double total = 0;
  for (const float bias : row_of(hidden_.base.all(), i)) total += softplus(bias);
  for (int j = 0; j < network_->n_visible(); ++j) {
    if (free_.all().row(i)[j] == 0) continue;
    const double bias = visible_.base.all().row(i)[j];
    total += network_->visible_columns().is_gaussian(j)
                 ? bias * bias * network_->precision().data[j] / 2
                 : softplus(bias);
  }
  return total;
}

/// Draws the visibles and then the hiddens at `beta`, and adds to each chain's work `gain` times
/// the log-ratio of target to base, v · visible_weights + h · hidden change.
void Annealer::sweep(float beta, double gain) {
  const Rows change = visible_.change.top(count_);
  ops().bit_product(change, visible_.offset.top(count_), hidden_states_.top(count_),
                    network_->down(), tabulate_);
  ops().sample_tempered(states_.top(count_),
                        {visible_.base.top(count_),
                         change,
                         visible_weights_.top(count_),
                         beta,
                         gain,
                         work_.data(),
                         {keys_.data(), draws_++}},
                        network_->units(), any_clamped_ ? free_.top(count_) : Rows{});
  draw_hiddens(beta, gain);
}

void Annealer::draw_hiddens(float beta, double gain) {
  const Rows change = hidden_.change.top(count_);
  ops().product(change, hidden_.offset.top(count_), states_.top(count_), network_->up());
  ops().sample_tempered_bits(hidden_states_.top(count_), {hidden_.base.top(count_),
                                                          change,
                                                          change,
                                                          beta,
                                                          gain,
                                                          work_.data(),
                                                          {keys_.data(), draws_++}});
}

}  // namespace trbm::core
