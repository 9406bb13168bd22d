#pragma once

#include <Eigen/Core>
#include <cstddef>
#include <cstdint>

#include "links/window.hpp"
#include "support/team.hpp"

namespace trbm::core {

/// How much each entry of the data teaches. A missing one teaches what the rest of its frame
/// implies, with two exceptions that weigh nothing:
///
/// - An empty frame implies nothing.
/// - A patchy column, which is not binary and is missing for long stretches, is whatever the model
///   makes of it there. Left to the likelihood it becomes one more hidden unit that serves the
///   other columns, and its fills lose their meaning or run away.
///
/// Entries before `first_full_frame` lack their lags, and teach only the `initial` vectors.
class Teaching {
 public:
  /// With no patchy columns and no first frames.
  explicit Teaching(const Network& network)
      : presence_(Eigen::ArrayXf::Ones(network.n_visible())) {}
  /// The data must have been checked.
  Teaching(const Network& network, const Data& data, std::size_t first_full_frame, const Team& team,
           Job& job);

  /// The weight of a frame as a whole, for the `initial` vectors or for all else.
  float of(const Frame& frame, bool for_initial = false) const {
    const bool has_lags = for_initial || frame.time >= first_full_frame_;
    return has_lags && frame.missing < presence_.size() ? 1 : 0;
  }
  /// The weights of its entries within it.
  auto of_entries(ConstRows observed, int row) const {
    return (!row_of(observed, row).isNaN() || presence_ == 1).cast<float>();
  }

  std::size_t first_full_frame() const { return first_full_frame_; }
  /// Per column: the share of the data in which it appears if it is patchy, and otherwise 1.
  const Eigen::ArrayXf& presence() const { return presence_; }
  /// The further decay of the links into and out of each column. A patchy one's fills compound
  /// their errors frame after frame, and others should lean on them only for cause.
  Eigen::ArrayXf link_penalties() const;

 private:
  std::size_t first_full_frame_ = 0;
  Eigen::ArrayXf presence_;
};

}  // namespace trbm::core
