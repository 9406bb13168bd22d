#pragma once

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "model/network.hpp"
#include "support/job.hpp"
#include "support/require.hpp"

namespace trbm::core {

/// A first pass over the data, which finds the frames that have a likelihood.
struct ScoredFrames {
  /// Refuses bad data.
  ScoredFrames(const Network& network, const Data& data, Job& job);

  std::vector<bool> is_scored;  ///< Per frame: whether any entry is observed.
  std::size_t n_scored = 0;
  bool any_missing = false;
  /// What novel values add to the log-probabilities of some frames.
  std::vector<std::pair<std::size_t, double>> novel_terms;

  /// Grey binary values have no likelihood.
  void refuse_grey() const { require(first_grey_.empty(), first_grey_, kWhyNotGrey); }

 private:
  std::string first_grey_;
};

}  // namespace trbm::core
