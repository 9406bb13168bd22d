#include "rbm/chains.hpp"

namespace trbm::core {

Chains::Chains(const Network& network, int capacity, bool tabulate)
    : tabulate_(tabulate),
      hidden_input_(capacity, network.n_hidden()),
      hidden_(capacity, network.n_hidden()),
      visible_states_(capacity, network.n_visible()) {}

void Chains::start(const ConditionalRbm& rbm, ConstRows from, ConstRows observed, const Key* keys,
                   Rows visible) {
  rbm_ = rbm;
  observed_ = observed;
  visible_ = visible;
  keys_ = keys;
  draws_ = 0;
  sparse_.reset();
  rbm.hidden_input(from, hidden_input_.top(rbm.rows()));
}

void Chains::sweep(const Sweep& sweep) {
  const Columns& columns = rbm_.network->columns();
  const Rows input = hidden_input_.top(rbm_.rows());
  ops().sample_bits(hidden_.top(rbm_.rows()), input, sweep.temperature, next_draw());
  visible_fields(visible_);
  if (sweep.means.rows > 0) columns.means(sweep.means, visible_);
  if (sweep.sample_visible) {
    const Draw draw = next_draw();
    const bool bits_suffice =
        !sweep.keep_visible && columns.all(Unit::binary) && observed_.rows == 0;
    if (bits_suffice && pass_up_as_bits(sweep.temperature, draw)) return;
    columns.sample(visible_, visible_, sweep.temperature, draw);
  } else {
    columns.means(visible_, visible_);
  }
  if (observed_.rows > 0) ops().clamp(visible_, observed_);
  rbm_.hidden_input(visible_, input);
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

void Chains::visible_fields(Rows out) {
  ops().bit_product(out, rbm_.visible_bias, hidden_.top(out.rows), rbm_.network->down(), tabulate_);
}

void Chains::hidden_states(Rows out) {
  for (int i = 0; i < out.rows; ++i) {
    const std::uint32_t* words = hidden_.top(out.rows).row(i);
    float* states = out.row(i);
    for (int j = 0; j < out.cols; ++j) states[j] = static_cast<float>(words[j / 32] >> j % 32 & 1U);
  }
}

}  // namespace trbm::core
