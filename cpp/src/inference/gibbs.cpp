#include "inference/gibbs.hpp"

#include <algorithm>

namespace trbm::core {
namespace {

constexpr float kFirstCoolness = 0.6F;  // The inverse temperature of the first sweep.
constexpr float kCoolingShare = 0.75F;

}  // namespace

Gibbs::Gibbs(const Network& network, int capacity, bool tabulate)
    : visible_(capacity, network.n_visible()),
      hidden_input_(capacity, network.n_hidden()),
      hidden_(capacity, network.n_hidden()),
      visible_states_(capacity, network.n_visible()),
      keys_(capacity) {
  chains_.tabulate = tabulate;
}

void Gibbs::settle(const ConditionalRbm& rbm, int sweeps, const SweepOptions& options, bool warm) {
  const int rows = rbm.rows();
  chains_ = {visible_.top(rows), hidden_input_.top(rows),
             hidden_.top(rows),  visible_states_.top(rows),
             keys_.data(),       chains_.tabulate};
  ops().means(chains_.visible, rbm.visible_bias(), rbm.network().units());
  if (options.observed.rows > 0) ops().clamp(chains_.visible, options.observed);
  rbm.hidden_input(chains_.visible, chains_.hidden_input);

  const float first = warm ? kFirstCoolness : 1;
  SweepOptions cooling = options;
  for (int done = 1; done <= sweeps; ++done) {
    const float progress = static_cast<float>(done) / (kCoolingShare * static_cast<float>(sweeps));
    const float coolness = std::min(1.0F, first + (1 - first) * progress);
    cooling.temperature = options.temperature / coolness;
    cooling.keep_visible = done == sweeps;
    rbm.sweep(chains_, cooling);
  }
}

void Gibbs::hidden(Rows out) const {
  for (int i = 0; i < out.rows; ++i) {
    const std::uint32_t* words = chains_.hidden.row(i);
    float* states = out.row(i);
    for (int j = 0; j < out.cols; ++j) states[j] = static_cast<float>(words[j / 32] >> j % 32 & 1U);
  }
}

}  // namespace trbm::core
