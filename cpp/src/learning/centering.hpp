/// Coordinates in which frames with many active units learn well.
///
/// Units in [0, 1] are never negative, so the steps of all weights into one unit add up like a step
/// of its bias, hundreds of times too large, and hidden units saturate and die. Learning therefore
/// steps as if each matrix read its source less the source's running mean, and the biases take up
/// the difference. The model itself does not change.
#pragma once

#include <cstdint>
#include <vector>

#include "learning/gradient_tiles.hpp"
#include "learning/team.hpp"

namespace trbm::core {

class Centering {
 public:
  /// `means` lasts from one update to the next; it is empty before the first.
  Centering(Network& network, Eigen::VectorXf& means);

  /// How many means a network has.
  static Eigen::Index size_for(const Shape& shape);

  /// Before an update, counted from 1. A rank that has no batch passes null.
  void enter(const ContrastiveDivergence* batch, std::int64_t update, const Team& team, Job& job);
  /// Turns a region's summed gradient into that of the centred coordinates.
  void centre(const Region& region, Rows sum);
  void leave(Job& job);

 private:
  /// Some units of one layer.
  struct Part {
    Layer layer;
    int first, count;
  };

  /// One row of a flat vector that holds the visibles, the hiddens and the inputs in turn.
  Rows row_for(Layer layer, float* flat) const;
  void add_up(const ContrastiveDivergence& batch, const Part& part);
  void input_at_means(const Part& part, Rows out) const;

  Network* network_;
  Eigen::VectorXf* means_;
  std::vector<Part> parts_;
  /// Of the units' values, then of their differences, then the number of frames.
  Eigen::VectorXf sums_;
  Buffer before_, after_;
};

}  // namespace trbm::core
