#pragma once

#include <cstdint>
#include <optional>

#include "model/buffer.hpp"
#include "model/network.hpp"
#include "support/random.hpp"

namespace trbm::core {

/// Gibbs chains, one per row, in memory that the caller owns.
struct Chains {
  Rows visible;
  Rows hidden_input;  ///< b_t + visible · up. A sweep starts from it and leaves it up to date.
  Bits hidden;
  Bits visible_states;         ///< Room for sweeps that leave `visible` unfinished.
  const Key* keys;             ///< One per chain.
  bool tabulate;               ///< See Kernels::bit_product.
  std::uint64_t draws = 0;     ///< How many each key has made.
  std::optional<bool> sparse;  ///< Whether few visibles were on, when a sweep first looked.

  Draw next_draw() { return {keys, draws++}; }
};

struct SweepOptions {
  bool sample_visible = true;  ///< Otherwise the visibles are their means.
  ConstRows observed;          ///< If given, entries that are not NaN are clamped.
  Rows mean_sum;               ///< If given, E[v | h] of each sweep is added to it...
  Rows scratch;                ///< ...by way of these rows.
  float temperature = 1;
  bool keep_visible = true;  ///< Otherwise only the next sweep reads the result.
};

/// The RBMs of a block of frames: shared weights, and one row of biases a_t and b_t per frame.
class ConditionalRbm {
 public:
  ConditionalRbm(const Network& network, ConstRows visible_bias, ConstRows hidden_bias)
      : network_(&network), visible_bias_(visible_bias), hidden_bias_(hidden_bias) {}

  const Network& network() const { return *network_; }
  int rows() const { return visible_bias_.rows; }
  ConstRows visible_bias() const { return visible_bias_; }
  ConstRows hidden_bias() const { return hidden_bias_; }
  ConditionalRbm slice(int first, int count) const {
    return {*network_, visible_bias_.slice(first, count), hidden_bias_.slice(first, count)};
  }
  /// The RBM of row i, `count` times.
  ConditionalRbm repeat(int i, int count) const {
    return {*network_, visible_bias_.repeat(i, count), hidden_bias_.repeat(i, count)};
  }

  void hidden_input(ConstRows visible, Rows out) const;
  /// P(h = 1 | v), with the same bits as the filter.
  void hidden_probabilities(ConstRows visible, Rows out) const;
  /// E[v | h], for states or probabilities.
  void visible_means(ConstRows hidden, Rows out) const;
  /// Draws the hiddens, then the visibles.
  void sweep(Chains& chains, const SweepOptions& options = {}) const;

 private:
  bool pass_up_as_bits(Chains& chains, float temperature, Draw draw) const;

  const Network* network_;
  ConstRows visible_bias_, hidden_bias_;
};

}  // namespace trbm::core
