#pragma once

#include <vector>

#include "links/cursor.hpp"
#include "rbm/predictor.hpp"
#include "trbm/model.hpp"

namespace trbm::core {

/// The RBMs of a cursor's next frame.
inline ConditionalRbm next_rbm(Cursor& cursor) {
  return ConditionalRbm::of(cursor.network(), cursor.biases());
}

/// Moves a cursor of one lane past a complete frame.
void pass_frame(Cursor& cursor, ConstRows frame);
/// The same for the frame that it has read.
inline void pass_frame(Cursor& cursor) { pass_frame(cursor, cursor.observed()); }

/// Filters one sequence through all of a model's layers, a frame at a time, with exactly the
/// results of Model::filter. The lowest cursor must read each frame and its inputs before step().
/// Only the constructor allocates.
class OnlineFilter {
 public:
  explicit OnlineFilter(const Model& model);

  Cursor& cursor(std::size_t layer = 0) { return layers_[layer].cursor; }
  /// Advances past the frame that was read, and returns the top layer's hidden probabilities.
  const float* step();
  void reset();
  /// The expected next frame, in the user's units.
  void predict(double* out);
  void transfer(StateTransfer& state) {
    for (Level& layer : layers_) state(layer.cursor);
  }

 private:
  struct Level {
    void expect(ConstRows observed, const Answers& out);

    Cursor cursor;
    Predictor predictor;
    Buffer predicted, variances;
  };

  std::vector<Level> layers_;
};

}  // namespace trbm::core
