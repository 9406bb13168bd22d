#include "rbm/annealer.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "support/softplus.hpp"

namespace trbm::core {
namespace {

/// The reverse chain's burn-in at the target is 1 / kSettlingShare of the steps.
constexpr int kSettlingShare = 16;

/// This fraction of the mean spread is added to each stage's, so that a noisy pilot run cannot
/// leave a range of beta without steps.
constexpr double kLeastSpreadShare = 0.1;

}  // namespace

AnnealingSchedule::AnnealingSchedule(int n_steps) : steps(n_steps), ends_() {
  for (int stage = 0; stage <= kStages; ++stage)
    ends_[stage] = static_cast<double>(stage) / kStages;
}

float AnnealingSchedule::beta(int step) const {
  const double place = kStages * std::min(1.0, static_cast<double>(step) / steps);
  const int stage = std::min(static_cast<int>(place), kStages - 1);
  const double share = std::lerp(ends_[stage], ends_[stage + 1], place - stage);
  // Warps the schedule so that even equal stages take shorter steps near the target, where chains
  // mix most slowly.
  return static_cast<float>(share * (1.4 - 0.4 * share));
}

int AnnealingSchedule::first_step(int stage) const {
  return static_cast<int>(std::int64_t{steps} * stage / kStages);
}

void AnnealingSchedule::balance(const PerStage& spreads) {
  const double mean = std::accumulate(spreads.begin(), spreads.end(), 0.0) / kStages;
  if (!std::isnormal(mean)) return;
  const auto length = [&](int stage) {
    return (spreads[stage] / mean + kLeastSpreadShare) / (1 + kLeastSpreadShare);
  };
  const auto old = ends_;
  double passed = 0;
  for (int end = 1, stage = 0; end < kStages; ++end) {
    while (passed + length(stage) < end) passed += length(stage++);
    ends_[end] = std::lerp(old[stage], old[stage + 1], (end - passed) / length(stage));
  }
}

double Annealer::cost_per_step(const Network& network) {
  const double visibles = network.n_visible(), hiddens = network.n_hidden();
  return 30 + 0.4 * (visibles + hiddens) + 0.012 * visibles * hiddens;
}

Annealer::Annealer(const Network& network, int capacity, const RoundedNetwork* rounded)
    : network_(&network),
      rounded_(rounded != nullptr && rounded->up(Form::sums).gives_fields() &&
                       rounded->down(Form::sums).gives_fields()
                   ? rounded
                   : nullptr),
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
      folded_(network) {
  if (rounded_ == nullptr) return;
  visible_fields_ = {capacity, network.n_visible()};
  base_fields_ = linear_fields_ = {capacity, network.n_hidden()};
  visible_states_ = free_bits_ = {capacity, network.n_visible()};
  drives_.resize(capacity);
}

void Annealer::set_up_row(int i, const ConditionalRbm& rbm, int row, const float* observed,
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
  if (rounded_ == nullptr) return;
  const Bits bits = free_bits_.top(i + 1);
  std::fill_n(bits.row(i), bits.stride, 0);
  for (const int j : folded_.free) bits.row(i)[j / 32] |= 1U << j % 32;
}

/// Splits row i's hidden bias into the path's base, linear and quadratic terms. Returns the
/// hiddens' log partition function at beta = 0.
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
  // The part of a hidden bias that exceeds any input from the Gaussian visibles stays in the base.
  base = folded_.hidden_bias.cast<float>() - linear;
  quadratic = base.min(reach).max(-reach);
  base -= quadratic;
  // Computed in double precision: a saturated unit's bias can be so large that float32's rounding
  // error would show in log Z.
  return (folded_.hidden_bias - widened(linear) - widened(quadratic)).unaryExpr(&softplus).sum();
}

void Annealer::run(std::span<Annealed* const> results, const AnnealingSchedule& schedule,
                   FunctionRef<void(double)> tick) {
  const int count = count_ = static_cast<int>(results.size());
  draws_ = 0;
  any_clamped_ = false;
  for (int i = 0; i < count; ++i) any_clamped_ |= (row_of(free_.all(), i) == 0).any();

  if (rounded_ != nullptr) {
    rounded_ops().to_fields(visible_fields_.top(count), visible_bias_.top(count));
    rounded_ops().to_fields(base_fields_.top(count), base_.top(count));
    rounded_ops().to_fields(linear_fields_.top(count), linear_.top(count));
  }

  const int steps = schedule.steps;
  const auto note_work = [&](int stage, double sign) {
    for (int i = 0; i < count; ++i) results[i]->stage_gaps[stage] += sign * work_[i];
  };
  for (Annealed* result : results) result->stage_gaps = {};

  std::ranges::fill(work_, 0);
  for (int stage = 0, step = 0; stage < AnnealingSchedule::kStages; ++stage) {
    note_work(stage, 1);
    for (; step < schedule.first_step(stage + 1); ++step) {
      sweep(schedule.beta(step), schedule.beta(step + 1));
      if (step == 0) add_rounding_errors(false, -1);
      tick(0.5 / steps);
    }
    note_work(stage, -1);
  }
  add_rounding_errors(true, 1);
  for (int i = 0; i < count; ++i) results[i]->forward = at_base_[i] + work_[i];

  std::ranges::fill(work_, 0);
  ops().clamp(visible_.top(count), starts_.top(count));
  draw_hiddens(1, 1);
  for (int left = steps / kSettlingShare; left > 0; --left) {
    sweep(1, 1);
    tick(0);
  }
  for (int stage = AnnealingSchedule::kStages - 1, step = steps; stage >= 0; --stage) {
    note_work(stage, 1);
    for (; step > schedule.first_step(stage); --step) {
      sweep(schedule.beta(step), schedule.beta(step - 1));
      if (step == steps) add_rounding_errors(true, -1);
      tick(0.5 / steps);
    }
    note_work(stage, -1);
  }
  add_rounding_errors(false, 1);
  for (int i = 0; i < count; ++i) results[i]->reverse = at_base_[i] - work_[i];
}

/// Draws the visibles and then the hiddens at `beta`, and adds the log importance weight of moving
/// to `next_beta` to `work_`.
void Annealer::sweep(float beta, float next_beta) {
  if (rounded_ != nullptr) return sweep_rounded(beta, next_beta);
  const Rows visible = visible_.top(count_);
  ops().bit_product(visible, {}, hidden_.top(count_), network_->down(), tabulate_);
  ops().mix(visible, beta, visible, 1, visible_bias_.top(count_));
  network_->columns().sample(visible, visible, 1, {keys_.data(), draws_++});
  if (any_clamped_) ops().multiply(visible, visible, free_.top(count_));
  draw_hiddens(beta, next_beta);
}

void Annealer::sweep_rounded(float beta, float next_beta) {
  const Bits visible = visible_states_.top(count_), hidden = hidden_.top(count_);
  rounded_->down(Form::sums)
      .sample(visible, {.outer = visible_fields_.top(count_), .beta = beta}, hidden,
              {keys_.data(), draws_++});
  const std::uint32_t* free = free_bits_.top(count_).data;
  for (int w = 0; any_clamped_ && w < count_ * visible.stride; ++w) visible.data[w] &= free[w];
  rounded_->up(Form::sums)
      .sample(hidden, {base_fields_.top(count_), linear_fields_.top(count_), beta}, visible,
              {keys_.data(), draws_++}, drives_.data());
  const double step = (static_cast<double>(next_beta) - beta) * kernels::kNatsPerField;
  for (int i = 0; i < count_; ++i) work_[i] += step * drives_[i];
}

/// Quantised chains anneal between two quantised RBMs. This adds the log importance weight of one
/// more step at either end, to the float32 RBM, and leaves the visibles in `visible_`.
void Annealer::add_rounding_errors(bool at_target, double sign) {
  if (rounded_ == nullptr) return;
  const Rows visible = visible_.top(count_), slope = hidden_slope_.top(count_);
  rounded_ops().to_floats(visible, visible_states_.top(count_));
  if (at_target) ops().product(slope, linear_.top(count_), visible, network_->up());
  for (int i = 0; i < count_; ++i) {
    const auto over_ones = [&](BitBuffer& states, ConstRows exact, const kernels::Line* rounded) {
      const std::uint32_t* words = states.top(count_).row(i);
      double sum = 0;
      for (int j = 0; j < exact.cols; ++j) {
        std::int16_t field = 0;
        if (rounded != nullptr)
          std::memcpy(&field, reinterpret_cast<const char*>(rounded) + 2 * j, 2);
        sum += (words[j / 32] >> j % 32 & 1U) * (exact.row(i)[j] - field * kernels::kNatsPerField);
      }
      return sum;
    };
    double error =
        over_ones(visible_states_, visible_bias_.all(), visible_fields_.top(count_).row(i)) +
        over_ones(hidden_, base_.all(), base_fields_.top(count_).row(i));
    if (at_target)
      error += over_ones(hidden_, slope, nullptr) - drives_[i] * kernels::kNatsPerField;
    work_[i] += sign * error;
  }
}

void Annealer::draw_hiddens(float beta, float next_beta) {
  const Rows slope = hidden_slope_.top(count_);
  const bool curved = network_->columns().any(&UnitKind::is_real);
  const Rows quadratic = curved ? quadratic_.top(count_) : Rows{};
  ops().product(slope, linear_.top(count_), visible_.top(count_), network_->up());
  ops().sample_on_path(hidden_.top(count_), work_.data(),
                       {base_.top(count_), slope, quadratic, beta, next_beta},
                       {keys_.data(), draws_++});
}

}  // namespace trbm::core
