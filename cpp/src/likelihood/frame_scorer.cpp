#include "likelihood/frame_scorer.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "likelihood/annealing.hpp"
#include "likelihood/scoring.hpp"
#include "support/require.hpp"

namespace trbm::core {
namespace {

constexpr int kPairs = 8;
constexpr int kFirstFrameSteps = 128, kMostSteps = 8192;
constexpr double kTolerance =
    0.2;  // Of the gap. The mean of all the pairs errs by about half that.

}  // namespace

FrameScorer::FrameScorer(const Network& network) : enumeration_(network, kEnumerationLimit) {
  if (!enumeration_.affords()) annealer_.emplace(network, kPairs);
}

double FrameScorer::score(const ConditionalRbm& rbm, const float* observed) {
  const Columns& columns = rbm.network().visible_columns();
  if (const int grey = first_grey_column(columns, observed); grey >= 0) {
    require(false, "column ", grey, " of the frame holds ", observed[grey], kWhyNotGrey);
  }
  if (Eigen::ArrayXf::Map(observed, columns.size()).isNaN().all()) {
    return std::numeric_limits<double>::quiet_NaN();
  }
  return log_partition(rbm, observed, observed) - log_partition(rbm, nullptr, observed) +
         log_unit_change(columns, observed);
}

double FrameScorer::log_partition(const ConditionalRbm& rbm, const float* clamped,
                                  const float* frame) {
  if (enumeration_.affords(clamped)) return enumeration_.solve(rbm, 0, clamped);
  for (int steps = kFirstFrameSteps;; steps *= 4) {
    for (int i = 0; i < kPairs; ++i) {
      annealer_->pose(i, rbm, 0, clamped, frame, derive(kScoringSeed, steps, i));
    }
    std::array<Bracket, kPairs> results{};
    annealer_->run(kPairs, steps, results.data(), [](double /*share*/) {});
    std::array<ChainPair, kPairs> pairs{};
    double middle = 0;
    for (int i = 0; i < kPairs; ++i) {
      pairs[i] = {.weight = 1.0 / kPairs, .result = results[i]};
      middle += (results[i].forward + results[i].reverse) / (2 * kPairs);
    }
    if (Disagreement::of(pairs).worst() <= kTolerance || steps >= kMostSteps) return middle;
  }
}

}  // namespace trbm::core
