#include "rbm/chains.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace trbm::core {
namespace {

/// Saturated 16-bit logits are valid only for temperatures from 1 to 8.
bool fields_allow(float temperature) { return temperature >= 1 && temperature <= 8; }

}  // namespace

Chains::Chains(const Network& network, int capacity, bool tabulate, const RoundedNetwork* rounded,
               bool pools)
    : tabulate_(tabulate),
      rounded_(rounded),
      hidden_input_(capacity, network.n_hidden()),
      hidden_(capacity, network.n_hidden()),
      visible_states_(capacity, network.n_visible()) {
  if (rounded == nullptr || !network.columns().all(Unit::binary)) return;
  visible_fields_ = {capacity, network.n_visible()};
  hidden_fields_ = {capacity, network.n_hidden()};
  clamped_ = {1, network.n_visible()};
  folded_bias_ = hidden_input_;
  free_ = visible_states_;
  if (pools) pool_.emplace(network.up(), capacity);
}

void Chains::start(const ConditionalRbm& rbm, ConstRows from, ConstRows observed, const Key* keys,
                   Rows visible, ConstRows drive) {
  rbm_ = rbm;
  observed_ = observed;
  visible_ = visible;
  keys_ = keys;
  draws_ = 0;
  sparse_.reset();
  if (pool_) pool_->clear();
  input_is_stale_ = has_fields_ = false;
  const Rows input = hidden_input_.top(rbm.rows());
  drive.rows > 0 ? add(input, drive, rbm.hidden_bias) : rbm.hidden_input(from, input);
}

void Chains::sweep(const Sweep& sweep) {
  const Columns& columns = rbm_.network->columns();
  draw_hiddens(sweep.temperature);
  const bool binary = sweep.sample_visible && columns.all(Unit::binary);
  if (binary && rounded_ != nullptr) return draw_binary_visibles(sweep);

  visible_fields(visible_);
  if (sweep.means.rows > 0) columns.means(sweep.means, visible_);
  if (sweep.sample_visible) {
    const Draw draw = next_draw();
    const bool bits_suffice = binary && !sweep.keep_visible && observed_.rows == 0;
    if (bits_suffice && pass_up_as_bits(sweep.temperature, draw)) return;
    columns.sample(visible_, visible_, sweep.temperature, draw);
  } else {
    columns.means(visible_, visible_);
  }
  if (observed_.rows > 0) ops().clamp(visible_, observed_);
  const Rows input = hidden_input_.top(rbm_.rows());
  rounded_ != nullptr ? rounded_->up(Form::quads).multiply(input, rbm_.hidden_bias, visible_)
                      : rbm_.hidden_input(visible_, input);
  input_is_stale_ = false;
}

int Chains::means_after_jump(Rows visible_means, Rows hidden_means) {
  if (!pool_) return 0;
  const Bits states = visible_states_.top(rbm_.rows());
  const int met = pool_->jump(states, rbm_.visible_bias.row(0), bias_of_free_.row(0), next_draw());
  if (met == 0) return 0;
  input_is_stale_ = true;
  draw_hiddens(1);
  visible_fields(visible_means);
  rbm_.network->columns().means(visible_means, visible_means);
  if (hidden_means.rows > 0) hidden_probabilities(hidden_means);
  pool_->jump_back(states);
  input_is_stale_ = true;
  return met;
}

ConstRows Chains::hidden_input() {
  const Rows input = hidden_input_.top(rbm_.rows());
  if (std::exchange(input_is_stale_, false)) {
    rounded_->up(Form::sums).multiply(input, bias_of_free_, visible_states_.top(input.rows));
  }
  return input;
}

void Chains::draw_hiddens(float temperature) {
  const int n = rbm_.rows();
  if (input_is_stale_ && fields_allow(temperature) && rounded_->up(Form::sums).gives_fields()) {
    return rounded_->up(Form::sums)
        .sample(hidden_.top(n), {.inner = hidden_fields_.top(n), .beta = 1 / temperature},
                visible_states_.top(n), next_draw());
  }
  const auto sample = rounded_ != nullptr ? rounded_ops().sample_bits : ops().sample_bits;
  sample(hidden_.top(n), hidden_input(), temperature, next_draw());
}

/// A shortcut for sparse binary visibles, with the same result. False if they are too dense for it.
bool Chains::pass_up_as_bits(float temperature, Draw draw) {
  if (sparse_ == false) return false;
  const Bits states = visible_states_.top(rbm_.rows());
  ops().sample_bits(states, visible_, temperature, draw);
  if (!sparse_) sparse_ = 4 * ops().count_bits(states) < std::int64_t{states.rows} * states.cols;
  ops().bit_product(hidden_input_.top(states.rows), rbm_.hidden_bias, states, rbm_.network->up(),
                    false);
  return true;
}

void Chains::fold_observed() {
  const Rows folded = folded_bias_.top(rbm_.rows());
  const Bits free = free_.top(folded.rows);
  for (int i = 0; i < folded.rows; ++i) {
    const float* given = observed_.row(i);
    if (i > 0 && given == observed_.row(i - 1)) {
      std::copy_n(free.row(i - 1), free.stride, free.row(i));
    } else {
      std::fill_n(free.row(i), free.stride, 0);
      for (int j = 0; j < free.cols; ++j) {
        free.row(i)[j / 32] |= (std::isnan(given[j]) ? 1U : 0U) << j % 32;
        clamped_.all().data[j] = std::isnan(given[j]) ? 0 : given[j];
      }
    }
    rbm_.slice(i, 1).hidden_input(clamped_.all(), folded.slice(i, 1));
  }
  bias_of_free_ = folded;
}

void Chains::draw_binary_visibles(const Sweep& sweep) {
  const int n = rbm_.rows();
  if (!std::exchange(has_fields_, true)) {
    bias_of_free_ = rbm_.hidden_bias;
    if (observed_.rows > 0) fold_observed();
    rounded_ops().to_fields(visible_fields_.top(n), rbm_.visible_bias);
    rounded_ops().to_fields(hidden_fields_.top(n), bias_of_free_);
  }
  const Bits states = visible_states_.top(n);
  const RoundedMatrix& down = rounded_->down(Form::sums);
  if (sweep.means.rows == 0 && fields_allow(sweep.temperature) && down.gives_fields()) {
    down.sample(states, {.inner = visible_fields_.top(n), .beta = 1 / sweep.temperature},
                hidden_.top(n), next_draw());
  } else {
    visible_fields(visible_);
    if (sweep.means.rows > 0) rbm_.network->columns().means(sweep.means, visible_);
    rounded_ops().sample_bits(states, visible_, sweep.temperature, next_draw());
  }
  const std::uint32_t* free = free_.top(n).data;
  for (int w = 0; observed_.rows > 0 && w < n * states.stride; ++w) states.data[w] &= free[w];
  if (pool_) pool_->add(states);
  input_is_stale_ = true;
  if (!sweep.keep_visible) return;
  rounded_ops().to_floats(visible_, states);
  if (observed_.rows > 0) ops().clamp(visible_, observed_);
}

void Chains::visible_fields(Rows out) {
  const Bits hidden = hidden_.top(out.rows);
  if (rounded_ != nullptr)
    return rounded_->down(Form::sums).multiply(out, rbm_.visible_bias, hidden);
  ops().bit_product(out, rbm_.visible_bias, hidden, rbm_.network->down(), tabulate_);
}

}  // namespace trbm::core
