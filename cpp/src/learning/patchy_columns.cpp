#include "learning/patchy_columns.hpp"

#include <algorithm>

#include "inference/filter.hpp"

namespace trbm::core {
namespace {

/// A column counts as present throughout a stretch of this many frames if it is in any of them.
constexpr std::size_t kStretchFrames = 32;
constexpr double kLeastPresence = 0.75;
/// Per observed frame, for a column that is nearly always absent.
constexpr double kLinkPenalty = 0.7;

using Presence = Eigen::Array<bool, Eigen::Dynamic, Eigen::Dynamic>;

/// Columns × stretches of all sequences, end to end.
Presence find_presence(const Network& network, const Data& data, Job& job) {
  const std::size_t total = data.n_frames();
  const std::vector<std::size_t> starts = first_rows(data);
  const auto stretches = static_cast<Eigen::Index>((total + kStretchFrames - 1) / kStretchFrames);
  Presence present = Presence::Zero(network.n_visible(), stretches);
  std::vector<Eigen::ArrayXd> frames(job.threads(), Eigen::ArrayXd(network.n_visible()));
  job.parallel_for(stretches, [&](std::size_t stretch, int worker) {
    auto seen = present.col(static_cast<Eigen::Index>(stretch));
    const std::size_t end = std::min(total, (stretch + 1) * kStretchFrames);
    for (std::size_t i = stretch * kStretchFrames; i < end && !seen.all(); ++i) {
      const std::size_t s = std::ranges::upper_bound(starts, i) - starts.begin() - 1;
      read_raw(data.sequences[s], i - starts[s], frames[worker].data());
      seen = seen || !frames[worker].isNaN();
    }
  });
  return present;
}

}  // namespace

double patchy_penalty(double presence) { return kLinkPenalty * presence * (1 - presence); }

std::vector<PatchyColumn> find_patchy_columns(const Network& network, const Data& data,
                                              const Team& team, Job& job) {
  if (!network.layout().shape.gaussian) return {};
  Presence present;
  team.together([&] { present = find_presence(network, data, job); });
  Eigen::ArrayXd counts = present.rowwise().count().cast<double>();
  team.sum(counts.data(), counts.size());
  const double with_any = team.sum(static_cast<double>(present.colwise().any().count()));
  std::vector<PatchyColumn> patchy;
  for (int i = 0; i < network.n_visible(); ++i) {
    if (network.visible_columns().is_gaussian(i) && counts[i] < kLeastPresence * with_any) {
      patchy.push_back({i, counts[i] / with_any});
    }
  }
  return patchy;
}

}  // namespace trbm::core
