#include "learning/start/persistence.hpp"

#include <algorithm>
#include <cmath>

#include "learning/defaults.hpp"
#include "learning/start/design.hpp"
#include "support/logistic.hpp"

namespace trbm::core {
namespace {

constexpr int kFramesPerRead = 256, kMostFramesCounted = 50'000;
constexpr double kDenseRate = 0.08;

/// Per column, how often 0 follows 0, 1 follows 0, 0 follows 1 and 1 follows 1.
Eigen::ArrayXXd count_transitions(const Network& network, const Data& data,
                                  const std::vector<Piece>& pieces) {
  Eigen::ArrayXXd counts = Eigen::ArrayXXd::Zero(4, network.n_visible());
  Design design(network, kFramesPerRead);
  for (const Piece& piece : cut(thin_out(pieces, kMostFramesCounted), kFramesPerRead)) {
    design.read(data, piece);
    for (int row = piece.begin == 0 ? 1 : 0; row < design.rows(); ++row) {
      for (int i = 0; i < network.n_visible(); ++i) {
        const float last = design.visible(row, 1, i), next = design.visible(row, 0, i);
        if (!std::isnan(last + next)) counts((last > 0 ? 2 : 0) + (next > 0 ? 1 : 0), i) += 1;
      }
    }
  }
  return counts;
}

}  // namespace

void start_from_persistence(Network& network, const TrainingSet& set, const DataSummary& summary,
                            const Team& team) {
  const Columns& columns = network.columns();
  if (has_grey(columns, summary)) return;
  if (columns.sum_over(Unit::binary, summary.visible.mean - kDenseRate) <= 0) return;
  const Layout& layout = network.layout();
  const auto link = std::ranges::find_if(layout.links, [](const Link& one) {
    return one.source == Side::visible && one.target == Side::visible && one.lag == 1 &&
           !one.is_own;
  });
  if (link == layout.links.end()) return;
  Eigen::ArrayXXd counts = count_transitions(network, set.data, set.pieces);
  team.sum(counts.data(), counts.size());
  for (int i = 0; i < network.n_visible(); ++i) {
    if (!columns.is(i, Unit::binary)) continue;
    float& bias = layout.visible_bias.in(network.values()).data[i];
    const auto log_odds = [&, rate = logistic(bias)](int first) {
      return static_cast<float>(
          std::log((counts(first + 1, i) + rate) / (counts(first, i) + 1 - rate)));
    };
    const float after_zero = log_odds(0), after_one = log_odds(2);
    link->matrix.in(network.values()).row(i)[i] = after_one - after_zero;
    link->initial.in(network.values()).data[i] = bias - after_zero;
    bias = after_zero;
  }
}

}  // namespace trbm::core
