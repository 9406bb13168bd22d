/// Keeps learning from undoing an anchor.
///
/// A real column is anchored if its own weights sum to one, so that it follows its recent level.
/// Likelihood looks one step ahead, and would trade that for a small gain: links that read the
/// level pull forecasts to the training data's, or feed it back until they explode. So an update
/// may not change the sum over the lags of a link that leaves an anchored column, or that enters
/// one from another real column. Only a patchy column, which has little else to go by, may read any
/// level.
#pragma once

#include <vector>

#include "learning/teaching.hpp"

namespace trbm::core {

class Anchors {
 public:
  Anchors(const Network& network, const Teaching& teaching);

  /// Before an update and after it, in the coordinates of the step.
  void note(const Network& network);
  void restore(Network& network);

 private:
  /// The dense links from the visibles into one side.
  struct Family {
    Side target;
    std::vector<const Slot*> matrices;
    Buffer sums;
  };

  std::vector<Family> families_;
  Eigen::ArrayXf anchored_, not_patchy_;  ///< 1 or 0, for each column.
  Buffer own_sums_;
};

}  // namespace trbm::core
