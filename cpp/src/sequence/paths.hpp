#pragma once

#include <optional>
#include <vector>

#include "links/cursor.hpp"
#include "rbm/solver.hpp"
#include "sequence/bridge.hpp"
#include "sequence/guide.hpp"
#include "trbm/model.hpp"

namespace trbm::core {

constexpr Origin kPrefix{"prefix"}, kClamp{"clamp"}, kInputs{"inputs"};

/// What a layer's links read of the hiddens while it is sampled.
History history_of(const Network& network, const SampleOptions& options);

/// Gives a cursor its next inputs, and its next frame from the prefix or the clamp. Returns the
/// entries that are given, a row for each lane; empty if none is.
ConstRows read_given(Cursor& cursor, const SampleOptions& options);

/// Samples several paths together, through all of a model's layers. Frames of the prefix are drawn
/// like any other, with their observed entries clamped.
class Paths {
 public:
  /// The options must have been checked. `solver` draws the top layer. A `guide` or `corrections`
  /// condition that layer on later clamped frames.
  Paths(const Model& model, const SampleOptions& options, int count, Solver& solver,
        const Guide* guide = nullptr, const Corrections* corrections = nullptr);

  Cursor& cursor(std::size_t layer) { return layers_[layer]; }
  /// Draws the next frame, in the model's units. Path i follows from `first_path + i` and the seed.
  /// The top layer is sampled first, and each layer's visibles are the hiddens of the one below.
  ConstRows draw(Key seed, int first_path);

 private:
  void run_grey_chains(Cursor& layer, const ConditionalRbm& rbm, ConstRows given,
                       float temperature);
  void emit_grey(Cursor& layer, const ConditionalRbm& rbm, ConstRows given, float temperature);

  const SampleOptions& options_;
  Solver& solver_;
  const Guide* guide_;
  Layers tilted_;
  std::optional<Bridge> bridge_;
  std::vector<Cursor> layers_;
  std::vector<Key> keys_;
  std::optional<Chains> grey_chains_;  ///< Replaces the solver if the top layer is greyscale.
};

}  // namespace trbm::core
