#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "links/rounded_network.hpp"
#include "rbm/conditional_rbm.hpp"
#include "rbm/state_pool.hpp"
#include "support/random.hpp"

namespace trbm::core {

struct Sweep {
  bool sample_visible = true;  ///< Otherwise the visibles are their means.
  bool keep_visible = true;    ///< If false, the visibles need not be written out as floats.
  float temperature = 1;
  Rows means;  ///< If given, gets E[v | h].
};

/// Gibbs chains, one for each of up to `capacity` RBMs.
class Chains {
 public:
  /// See Kernels::bit_product for `tabulate`. The chains run in float32 unless `rounded` is given.
  /// `pools` gives quantised chains of binary units a StatePool; they must then all sample one RBM.
  Chains(const Network& network, int capacity, bool tabulate, const RoundedNetwork* rounded,
         bool pools = false);

  /// Starts the chains at the frames `from`, and stores their later visibles in `visible`. Entries
  /// of `observed`, which may be empty, stay clamped unless they are NaN. The arguments must stay
  /// valid until the next start. `drive` is from · up if the caller already has it, or else empty.
  void start(const ConditionalRbm& rbm, ConstRows from, ConstRows observed, const Key* keys,
             Rows visible, ConstRows drive = {});
  /// Draws the hiddens, then the visibles.
  void sweep(const Sweep& sweep);
  /// Returns how many chains are in a state that another chain has also visited. If there are any,
  /// it makes the StatePool's jump, writes both layers' means from there, and undoes the jump.
  /// `hidden_means` may be empty.
  int means_after_jump(Rows visible_means, Rows hidden_means);

  void hidden_probabilities(Rows out) { ops().sigmoid(out, hidden_input(), {}); }
  /// The hidden states (0 or 1) from which the visibles were last drawn, and the visibles' total
  /// input given those states.
  void hidden_states(Rows out) { rounded_ops().to_floats(out, hidden_.top(out.rows)); }
  void visible_fields(Rows out);

 private:
  Draw next_draw() { return {keys_, draws_++}; }
  ConstRows hidden_input();
  void draw_hiddens(float temperature);
  bool pass_up_as_bits(float temperature, Draw draw);

  void fold_observed();
  void draw_binary_visibles(const Sweep& sweep);

  bool tabulate_;
  const RoundedNetwork* rounded_;
  Buffer hidden_input_;  ///< b_t + visible · up, unless it is stale.
  BitBuffer hidden_, visible_states_;

  // Quantised chains of binary units keep their states as bits and their logits in 16 bits. Clamped
  // visibles are stored as 0, and their input is added to the hidden bias instead.
  FieldBuffer visible_fields_, hidden_fields_;
  Buffer clamped_, folded_bias_;
  BitBuffer free_;
  std::optional<StatePool> pool_;
  bool input_is_stale_ = false, has_fields_ = false;

  ConditionalRbm rbm_;
  ConstRows observed_, bias_of_free_;
  Rows visible_;
  const Key* keys_ = nullptr;
  std::uint64_t draws_ = 0;
  std::optional<bool> sparse_;  ///< Whether few visibles are on; measured once after each start.
};

}  // namespace trbm::core
