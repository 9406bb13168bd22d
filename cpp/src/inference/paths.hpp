#pragma once

#include <span>
#include <vector>

#include "inference/frame_sampler.hpp"
#include "inference/history.hpp"
#include "trbm/model.hpp"

namespace trbm::core {

constexpr Origin kPrefix{"prefix"}, kClamp{"clamp"}, kInputs{"inputs"};

/// Whether a layer's links read binary hidden states, not probabilities.
bool reads_states(const Network& network, const SampleOptions& options);

/// Some sampled paths through all of a model's layers, in lockstep. Frames of the prefix are drawn
/// like any other, with their observed entries clamped.
class Paths {
 public:
  /// The options must have been checked.
  Paths(const Model& model, const SampleOptions& options, int count);

  LaneHistory& history(std::size_t layer) { return layers_[layer].history; }
  /// Draws the next frame, in the model's units. Path i follows from `first_path + i` and the seed.
  /// The top layer is sampled first, and each layer's visibles are the hiddens of the one below.
  ConstRows draw(Key seed, int first_path);
  /// Each path's log-probability of the entries that were given for the frame last drawn.
  Eigen::ArrayXd log_probabilities(Enumeration& enumeration) const;

 private:
  struct Level {
    ConditionalRbm rbm() const { return {network, visible_bias.all(), hidden_bias.all()}; }

    const Network& network;
    LaneHistory history;
    Buffer visible_bias, hidden_bias;
  };

  void read(std::size_t time);

  const SampleOptions& options_;
  std::vector<Level> layers_;
  FrameSampler sampler_;
  Buffer frame_;
  ConstRows given_;  ///< `frame_`, or empty if no entry is given.
  std::vector<Key> keys_;
};

}  // namespace trbm::core
