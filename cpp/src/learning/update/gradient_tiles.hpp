#pragma once

#include <optional>
#include <span>
#include <vector>

#include "learning/update/coordinates.hpp"
#include "learning/update/rounded_differences.hpp"

namespace trbm::core {

/// The second phase of an update. Each tile of the parameters sums its gradient over the frames in
/// order and hands it on while it is in cache, so no thread needs a copy of the whole gradient.
class GradientTiles {
 public:
  /// Called from any worker, once for each region. A row of the weights comes after its unit's own
  /// parameters.
  using Sink = FunctionRef<void(const Region& region, ConstRows sum)>;

  /// With `rounded`, batches of up to `most_frames` are summed in integers.
  GradientTiles(const Network& network, const Coordinates& coordinates, Job& job,
                const RoundedNetwork* rounded = nullptr, int most_frames = 0);

  void sum(const Differences& batch, Sink sink);
  /// Hands a stored gradient to the sink in the same way.
  void replay(const Eigen::VectorXf& gradient, Sink sink) const;

 private:
  /// Regions that are summed together: some rows of the weights after those units' own parameters,
  /// a part of a vector, or what LinkForm::add_gradient takes.
  struct Tile {
    std::vector<Region> regions;
    bool dense = false;
  };
  struct Scratch {
    Buffer sum, small, by_unit;
    OuterProducts products;
  };

  RoundedDifferences::Term rounded(const Link& link) const {
    return rounded_ ? rounded_->of(link) : RoundedDifferences::Term{};
  }
  void add_link_tiles(std::span<const Link> links, int height);
  void sum_links(const Tile& tile, const Differences& batch, Sink sink, Scratch& scratch) const;
  void sum_weights(const Tile& tile, const Differences& batch, Sink sink, Scratch& scratch) const;
  void sum_vector(const Region& region, const Differences& batch, Sink sink,
                  Scratch& scratch) const;

  const Network* network_;
  const Coordinates* coordinates_;
  Job* job_;
  std::optional<RoundedDifferences> rounded_;
  std::vector<Tile> tiles_;
  std::vector<Scratch> scratch_;  ///< Per worker.
};

}  // namespace trbm::core
