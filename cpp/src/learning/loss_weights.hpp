#pragma once

#include <Eigen/Core>
#include <cstddef>
#include <cstdint>

#include "data/survey.hpp"
#include "links/window.hpp"
#include "support/communicator.hpp"

namespace trbm::core {

/// The weight of each entry of the data in the training loss. A missing entry is normally replaced
/// by its posterior given the rest of its frame, and weighs 1. Two cases weigh 0:
///
/// - A frame with no observed entry, which carries no information.
/// - A missing entry of a column that is not binary. Otherwise a column that is absent for long
///   would be trained as one more hidden unit for the other columns, and its fills would lose their
///   meaning or diverge.
///
/// Real columns without a tracker depend strongly on their `vv` lags. So a sequence's first frames,
/// which lack those lags, train only the `initial` vectors, unless they make up most of the data.
class LossWeights {
 public:
  /// Gives every entry a weight of 1.
  explicit LossWeights(const Network& network)
      : presence_(Eigen::ArrayXf::Ones(network.n_visible())), always_(presence_ > 0) {}
  /// `seen` is the summary of the data, by column.
  LossWeights(const Network& network, const Data& data, const DataSummary& seen,
              const Communicator& communicator);

  /// The weight of a frame as a whole, for the `initial` vectors or for all else.
  float of(const Frame& frame, bool for_initial = false) const {
    const bool has_lags = for_initial || frame.time >= first_full_frame_;
    return has_lags && frame.missing < presence_.size() ? 1 : 0;
  }
  /// The weights of its entries within it.
  auto of_entries(ConstRows observed, int row) const {
    return (!row_of(observed, row).isNaN() || always_).cast<float>();
  }

  std::size_t first_full_frame() const { return first_full_frame_; }
  /// For each unit, the share of the frames in which it has weight.
  const Eigen::ArrayXf& presence() const { return presence_; }

 private:
  std::size_t first_full_frame_ = 0;
  Eigen::ArrayXf presence_;
  Eigen::ArrayX<bool> always_;
};

}  // namespace trbm::core
