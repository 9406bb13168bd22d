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

  /// A matrix, in one direction. The weights go both ways, and have no link.
  struct Term {
    Layer source, target;
    const Link* link;
  };

  /// The layer's columns of a row that holds the visibles, the hiddens and the inputs in turn.
  Rows columns_of(Layer layer, float* row) const;
  Rows columns_of(const Part& part, float* row) const {
    return columns_of(part.layer, row).columns(part.first, part.count);
  }
  float* differences(std::size_t term) { return sums_.all().row(static_cast<int>(term) + 1); }
  void add_up(const ContrastiveDivergence& batch, const Part& part);
  /// What the part's units get from the term when its source is at its mean.
  Rows input_at_means(std::size_t term, const Part& part, Buffer& out) const;
  void shift_biases(const Part& part);

  Network* network_;
  Eigen::VectorXf* means_;
  std::vector<Part> parts_;
  std::vector<Term> terms_;  ///< The links in their order, then the weights up and down.
  /// Over the batch: the units' values, then per term the differences of the frames that read it.
  Buffer sums_;
  Buffer before_, after_;  ///< Per term.
};

}  // namespace trbm::core
