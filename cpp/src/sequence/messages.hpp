/// Backward messages, as in belief propagation: how the probability of a frame's evidence changes
/// with each earlier unit that links to it.
///
/// Let s_j be the weight from the earlier unit to unit j of this frame. Changing the earlier unit
/// by d multiplies a partition function of this frame by about
///
///     Π_j (1 - p_j + p_j · exp(s_j · d))      over binary units, with means p_j
///     Π_j exp(s_j · d · precision_j · mean_j)   over the others
///
/// The probability of the evidence is the clamped partition function over the free one. So the
/// message is the logarithm of that factor with the means given the evidence (`found`), minus the
/// same with the means given only the past (`expected`).
#pragma once

#include <Eigen/Core>
#include <span>
#include <vector>

#include "model/network.hpp"

namespace trbm::core {

class Messages {
 public:
  /// All the links from one side to another at one age.
  struct Route {
    Side source, target;
    int age;
    /// Targets × sources: s. Sources × targets: exp(s) - 1 and exp(-s) - 1. All are empty if only
    /// the own link reaches so far.
    Buffer slopes{}, up{}, down{};
    Eigen::ArrayXf own_slopes{}, own_factors{};  ///< The first two's diagonals, within one side.
  };

  Messages(const Network& network, float temperature);

  const Eigen::ArrayXf& is_binary(Side side) const { return is_binary_[side]; }
  /// Ordered by source side and then by age. For each age, the route within one side comes last.
  const std::vector<Route>& routes() const { return routes_; }
  /// Adds the messages to the source's unobserved `units`, a row for each lane. For a unit that is
  /// 0 or 1 in `sources`, the message is the effect of flipping it. For any other, it is a central
  /// difference.
  ///
  /// A message holds all other entries fixed. But a flip may also flip the same unit in a later
  /// frame, whose own messages then cover the frames after it. So each message is weighted by the
  /// probability that this has not happened yet, `unchanged`, which is then updated. Without that,
  /// strong links at many lags would count the same evidence repeatedly.
  void add(const Route& route, std::span<const int> units, ConstRows sources, ConstRows found,
           ConstRows expected, Rows unchanged, Rows sums) const;
  /// Averages the lanes' sums into one row of `estimate`. A flip has a larger effect from the value
  /// that fits the evidence worse, so lanes with a 0 and lanes with a 1 get equal total weight (the
  /// trapezoid rule). Each of the two means is shrunk toward the old estimate. A unit that is not
  /// binary can overshoot, so it takes a Newton step with an upper bound for the curvature.
  void pool(Side side, ConstRows sources, ConstRows sums, Rows estimate) const;

 private:
  void add_route(const Network& network, Side source, Side target, int age, float temperature);
  /// The part of add() that comes through the dense links, before any discount.
  Buffer dense_messages(const Route& route, std::span<const int> units, ConstRows sources,
                        ConstRows found, ConstRows expected) const;

  std::vector<Route> routes_;
  PerSide<Eigen::ArrayXf> is_binary_, precisions_;
  PerSide<Eigen::ArrayXf> stiffness_;  ///< That curvature bound times the unit's variance.
};

}  // namespace trbm::core
