#pragma once

#include <span>
#include <vector>

#include "learning/contrastive_divergence.hpp"
#include "learning/outer_products.hpp"

namespace trbm::core {

/// Some rows and columns of one tensor.
struct Region {
  template <class Flat>
  auto in(Flat& flat) const {
    return slot->in(flat).slice(row, rows).columns(col, cols);
  }
  Region some_rows(int first, int count) const {
    return {slot, link, target, row + first, count, col, cols};
  }

  const Slot* slot;
  const Link* link;  ///< Null for the RBM's own parameters.
  Layer target;      ///< The layer of its columns.
  int row, rows, col, cols;
};

/// The second phase of an update. Each tile of the parameters sums its gradient over the frames in
/// order and hands it on while it is in cache, so no thread needs a copy of the whole gradient.
class GradientTiles {
 public:
  /// Called from any worker, once for each region. A row of the weights comes after its variance.
  /// It may overwrite the sum.
  using Sink = FunctionRef<void(const Region& region, Rows sum)>;

  GradientTiles(const Network& network, int threads);

  void sum(const ContrastiveDivergence& batch, Sink sink, Job& job);
  /// Hands a stored gradient to the sink in the same way.
  void replay(Eigen::VectorXf& gradient, Sink sink, Job& job) const;

 private:
  using Tile = std::vector<Region>;
  struct Scratch {
    Buffer sum, vector;
    OuterProducts products;
  };

  void add_link_tiles(std::span<const Link> links, int height);
  void sum_links(const Tile& tile, const ContrastiveDivergence& batch, Sink sink,
                 Scratch& scratch) const;
  void sum_weights(const Tile& tile, const ContrastiveDivergence& batch, Sink sink,
                   Scratch& scratch) const;
  void sum_vector(const Region& region, const ContrastiveDivergence& batch, Sink sink,
                  Scratch& scratch) const;

  const Network* network_;
  std::vector<Tile> tiles_;
  std::vector<Scratch> scratch_;  ///< Per worker.
};

}  // namespace trbm::core
