/// What every way of scoring a frame shares.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "model/network.hpp"
#include "support/job.hpp"
#include "support/random.hpp"
#include "support/require.hpp"

namespace trbm::core {

/// Estimates are repeatable unless the caller gives a seed.
constexpr Key kScoringSeed = 0;
/// A frame is enumerated if that takes at most this many nanoseconds, about what annealing takes.
constexpr double kEnumerationLimit = 2e6;

/// The first binary column whose entry is neither 0, 1 nor missing, or -1.
int first_grey_column(const Columns& columns, const float* observed);
constexpr const char* kWhyNotGrey =
    ", but only 0 and 1 have a likelihood in a binary column: round the data, or make the column "
    "Gaussian";

/// What turns the log-density of a frame's observed entries into the user's units.
double log_unit_change(const Columns& columns, const float* observed);

/// What a likelihood needs to know of the data before it starts.
struct Census {
  /// Refuses bad data.
  Census(const Network& network, const Data& data, Job& job);

  std::vector<bool> is_scored;  ///< Per frame: whether any entry is observed.
  std::size_t n_scored = 0;
  bool any_missing = false;

  /// Grey binary values have no likelihood.
  void refuse_grey() const { require(first_grey_.empty(), first_grey_, kWhyNotGrey); }

 private:
  std::string first_grey_;
};

}  // namespace trbm::core
