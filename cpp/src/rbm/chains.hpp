#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "rbm/conditional_rbm.hpp"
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
  /// See Kernels::bit_product for `tabulate`.
  Chains(const Network& network, int capacity, bool tabulate);

  /// Starts from the frames `from`, and keeps its own in `visible`. Entries of `observed`, which
  /// may be empty, stay clamped unless they are NaN. All is borrowed until the next start.
  void start(const ConditionalRbm& rbm, ConstRows from, ConstRows observed, const Key* keys,
             Rows visible);
  /// Draws the hiddens, then the visibles.
  void sweep(const Sweep& sweep);

  void hidden_probabilities(Rows out) const { ops().sigmoid(out, hidden_input_.top(out.rows), {}); }
  /// The states, as 0 and 1, from which the visibles were drawn, and the fields that they gave.
  void hidden_states(Rows out);
  void visible_fields(Rows out);

 private:
  Draw next_draw() { return {keys_, draws_++}; }
  bool pass_up_as_bits(float temperature, Draw draw);

  bool tabulate_;
  Buffer hidden_input_;  ///< b_t + visible · up. A sweep starts from it and leaves it up to date.
  BitBuffer hidden_, visible_states_;

  ConditionalRbm rbm_;
  ConstRows observed_;
  Rows visible_;
  const Key* keys_ = nullptr;
  std::uint64_t draws_ = 0;
  std::optional<bool> sparse_;  ///< Whether few visibles were on, when a sweep first looked.
};

}  // namespace trbm::core
