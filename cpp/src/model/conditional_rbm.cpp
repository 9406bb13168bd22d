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
    op.sample(chains.visible, chains.visible, units, options.temperature, chains.next_draw());
  } else {
    op.means(chains.visible, chains.visible, units);
  }
  if (options.observed.data != nullptr) op.clamp(chains.visible, options.observed);
  hidden_input(chains.visible, chains.hidden_input);
}

}  // namespace trbm::core
