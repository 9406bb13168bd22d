#include "learning/long_run/idle_columns.hpp"

#include <algorithm>
#include <vector>

#include "learning/update/coordinates.hpp"

namespace trbm::core {
namespace {

constexpr float kLargestIdleGain = 2, kTellingErrors = 4;

}  // namespace

void mute_idle_columns(Network& network, double frames, Job& job) {
  const auto gains = row_of(network.columns().gains(), 0);
  const auto real = row_of(network.columns().followers(), 0);
  const Eigen::ArrayX<bool> idle = real > 0 && gains < kLargestIdleGain;
  // Where most columns are noisy, many weak links may add up.
  if (!idle.any() || 2 * idle.count() > idle.size()) return;

  std::vector<Rows> matrices;
  for (const Link& link : network.layout().links) {
    if (link.source == Side::visible && link.target == Side::visible && !link.is_own)
      matrices.push_back(link.matrix.in(network.values()));
  }
  Coordinates coordinates(network, nullptr, job);
  coordinates.shift_twins(network, 1);
  for (int source = 0; source < idle.size(); ++source) {
    if (!idle[source]) continue;
    Eigen::ArrayXf largest = Eigen::ArrayXf::Zero(idle.size());
    for (const Rows matrix : matrices) largest = largest.max(row_of(matrix, source).abs());
    Eigen::ArrayX<bool> kept =
        real == 0 || largest * (gains * static_cast<float>(frames)).sqrt() > kTellingErrors;
    kept[source] = true;
    for (const Rows matrix : matrices) row_of(matrix, source) *= kept.cast<float>();
  }
  coordinates.shift_twins(network);
  network.refresh();
}

}  // namespace trbm::core
