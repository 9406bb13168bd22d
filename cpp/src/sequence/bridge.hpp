/// A simulation smoother for real columns. Each frame is drawn by the ordinary sampler, and then
/// moved by the correction that later frames give it in the linearised model. That is exact for a
/// linear autoregression. The correction reads the path as it was really drawn, so paths meet the
/// later frames even where the model is not linear, and are ordinary samples far from them.
#pragma once

#include <deque>
#include <map>
#include <vector>

#include "sequence/linear_chain.hpp"
#include "sequence/smoother.hpp"

namespace trbm::core {

/// The corrections of each frame that has any, by its time.
using Corrections = std::map<std::int64_t, std::vector<Correction>>;

/// Applies the corrections to some paths, whose recent frames it keeps.
class Bridge {
 public:
  explicit Bridge(const Corrections& corrections) : corrections_(&corrections) {}

  /// Replaces Cursor::advance_drawn. It takes a random key for each lane.
  void advance(Cursor& cursor, History history, float temperature, const Key* keys);

 private:
  void correct(const Correction& correction, const Network& network, float temperature,
               const Key* keys);

  const Corrections* corrections_;
  std::deque<Layers> past_;  ///< Values and hiddens, from the present frame back.
};

}  // namespace trbm::core
