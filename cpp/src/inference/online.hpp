#pragma once

#include <vector>

#include "inference/expectation.hpp"
#include "inference/history.hpp"
#include "trbm/model.hpp"

namespace trbm::core {

/// The filter of one sequence through all of a model's layers, a frame at a time, with the same
/// bits as Model::filter. For each frame: read_inputs(), then any questions, then read() and
/// step(). Only the constructor allocates.
class OnlineFilter {
 public:
  explicit OnlineFilter(const Model& model);

  /// `inputs` must have passed check_frames, and are not read if the model has none.
  void read_inputs(const Frames& inputs, std::size_t t, const Origin& origin);
  /// Takes in the next frame and returns it in the model's units.
  const float* read(const Frames& frames, std::size_t t, const Origin& origin);
  /// Advances past the frame that was read, and returns the top layer's hidden probabilities.
  const float* step();
  void reset();

  /// The lowest layer's RBM for the next frame.
  ConditionalRbm rbm() { return layers_.front().rbm(); }
  /// The expected next frame, in the model's units.
  const float* predict();
  const LaneHistory& history(std::size_t layer) const { return layers_[layer].history; }

 private:
  struct Level {
    explicit Level(const Network& layer);
    ConditionalRbm rbm();
    void expect(ConstRows observed, Rows visible, Rows hidden);

    const Network* network;
    LaneHistory history;
    Expectation expectation;
    Buffer visible_bias, hidden_bias, predicted;
    bool biases_are_current = false;
  };

  std::vector<Level> layers_;
  Buffer observed_;
  int missing_ = 0;
};

}  // namespace trbm::core
