#pragma once

#include "links/biases.hpp"
#include "model/network.hpp"

namespace trbm::core {

/// The RBMs of a block of frames: shared weights, and one row of biases a_t and b_t per frame.
struct ConditionalRbm {
  static ConditionalRbm of(const Network& network, const Biases& biases) {
    return {&network, biases.visible, biases.hidden};
  }

  int rows() const { return visible_bias.rows; }
  ConditionalRbm slice(int first, int count) const {
    return {network, visible_bias.slice(first, count), hidden_bias.slice(first, count)};
  }
  ConditionalRbm select(const int* list, int count) const {
    return {network, visible_bias.select(list, count), hidden_bias.select(list, count)};
  }
  /// The RBM of row i, `count` times.
  ConditionalRbm repeat(int i, int count) const {
    return {network, visible_bias.repeat(i, count), hidden_bias.repeat(i, count)};
  }

  void hidden_input(ConstRows visible, Rows out) const {
    ops().product(out, hidden_bias, visible, network->up());
  }
  /// P(h = 1 | v), bit for bit as the filter computes it.
  void hidden_probabilities(ConstRows visible, Rows out) const {
    ops().product(out, {}, visible, network->up());
    ops().sigmoid(out, out, hidden_bias);
  }
  void sample_hiddens(ConstRows visible, float temperature, Draw draw, Rows out) const {
    hidden_input(visible, out);
    ops().sample_binary(out, out, nullptr, temperature, draw);
  }

  void visible_fields(ConstRows hidden, Rows out) const {
    ops().product(out, visible_bias, hidden, network->down());
  }
  /// E[v | h], for states or probabilities.
  void visible_means(ConstRows hidden, Rows out) const {
    visible_fields(hidden, out);
    network->columns().means(out, out);
  }
  /// The same, but by Units::typical(): values that Columns::to_user_units turns into the user's
  /// means.
  void typical_visibles(ConstRows hidden, Rows out) const {
    visible_fields(hidden, out);
    network->columns().typical(out, out);
  }
  void sample_visibles(ConstRows hidden, float temperature, Draw draw, Rows out) const {
    visible_fields(hidden, out);
    network->columns().sample(out, out, temperature, draw);
  }

  const Network* network = nullptr;
  ConstRows visible_bias, hidden_bias;
};

/// Standardised values that the model imputes or samples are clipped to this, so that unstable
/// links cannot overflow in a long gap or sample.
constexpr float kLargestGuess = 1e6F;

/// Clips imputed or sampled entries to ±limit, and restores those that are `observed`, which may be
/// empty.
inline void finish_guesses(Rows frames, ConstRows observed, float limit = kLargestGuess) {
  for (int i = 0; i < frames.rows; ++i) {
    row_of(frames, i) = row_of(frames, i).max(-limit).min(limit);
  }
  if (frames.rows > 0 && observed.rows > 0) ops().clamp(frames, observed);
}

}  // namespace trbm::core
