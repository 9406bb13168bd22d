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
  bool keep_visible = true;    ///< Otherwise only the next sweep reads them.
  float temperature = 1;
  Rows means;  ///< If given, gets E[v | h].
};

/// Gibbs chains, one for each of up to `capacity` RBMs.
class Chains {
 public:
  /// See Kernels::bit_product for `tabulate`. They run in float32 unless `rounded` is given.
  /// Rounded binary chains that all share one RBM may have a StatePool.
  Chains(const Network& network, int capacity, bool tabulate, const RoundedNetwork* rounded,
         bool pools = false);

  /// Starts from the frames `from`, and keeps its own in `visible`. Entries of `observed`, which
  /// may be empty, stay clamped unless they are NaN. All is borrowed until the next start. `drive`
  /// is from · up, if the caller has it.
  void start(const ConditionalRbm& rbm, ConstRows from, ConstRows observed, const Key* keys,
             Rows visible, ConstRows drive = {});
  /// Draws the hiddens, then the visibles.
  void sweep(const Sweep& sweep);
  /// Returns how many chains are in frames that others found too. If any are, it writes both
  /// layers' means after a jump within the pool, and goes back. `hidden_means` may be empty.
  int take_detour(Rows visible_means, Rows hidden_means);

  void hidden_probabilities(Rows out) { ops().sigmoid(out, hidden_input(), {}); }
  /// The states, as 0 and 1, from which the visibles were drawn, and the fields that they gave.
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

  // Rounded chains of binary units stay bits and 16-bit fields. Their clamped visibles count as
  // off, and as part of the hidden bias.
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
  std::optional<bool> sparse_;  ///< Whether few visibles were on, when a sweep first looked.
};

}  // namespace trbm::core
