#include "model/conditional_rbm.hpp"

namespace trbm::core {

void ConditionalRbm::hidden_input(ConstRows visible, Rows out) const {
  ops().product(out, hidden_bias_, visible, network_->up());
}

void ConditionalRbm::hidden_probabilities(ConstRows visible, Rows out) const {
  ops().product(out, {}, visible, network_->up());
  ops().sigmoid(out, out, hidden_bias_);
}

void ConditionalRbm::visible_means(ConstRows hidden, Rows out) const {
  ops().product(out, visible_bias_, hidden, network_->down());
  ops().means(out, out, network_->units());
}

void ConditionalRbm::sweep(Chains& chains, const SweepOptions& options) const {
  const kernels::Kernels& op = ops();
  const kernels::Units units = network_->units();
  op.sample_bits(chains.hidden, chains.hidden_input, options.temperature, chains.next_draw());
  op.bit_product(chains.visible, visible_bias_, chains.hidden, network_->down(), chains.tabulate);
  if (options.mean_sum.data != nullptr) {
    op.means(options.scratch, chains.visible, units);
    op.mix(options.mean_sum, 1, options.mean_sum, 1, options.scratch);
  }
  if (options.sample_visible) {
    const Draw draw = chains.next_draw();
    const bool bits_suffice =
        !options.keep_visible && units.stddev == nullptr && options.observed.data == nullptr;
    if (bits_suffice && pass_up_as_bits(chains, options.temperature, draw)) return;
    op.sample(chains.visible, chains.visible, units, options.temperature, draw);
  } else {
    op.means(chains.visible, chains.visible, units);
  }
  if (options.observed.data != nullptr) op.clamp(chains.visible, options.observed);
  hidden_input(chains.visible, chains.hidden_input);
}

/// A shortcut for sparse binary visibles, with the same result. False if they are too dense for it.
bool ConditionalRbm::pass_up_as_bits(Chains& chains, float temperature, Draw draw) const {
  if (chains.sparse == false) return false;
  const Bits states = chains.visible_states;
  ops().sample_bits(states, chains.visible, temperature, draw);
  if (!chains.sparse.has_value()) {
    chains.sparse = 4 * ops().count_bits(states) < std::int64_t{states.rows} * states.cols;
  }
  ops().bit_product(chains.hidden_input, hidden_bias_, states, network_->up(), false);
  return true;
}

}  // namespace trbm::core
