#include "learning/teaching.hpp"

#include <algorithm>

#include "data/pieces.hpp"

namespace trbm::core {
namespace {

/// A column counts as present throughout a stretch of this many frames if it is in any of them.
constexpr std::size_t kStretchFrames = 32;
constexpr double kLeastPresence = 0.75;
/// Per observed frame, for a column that is nearly always absent.
constexpr float kLinkPenalty = 0.7F;

using Presence = Eigen::Array<bool, Eigen::Dynamic, Eigen::Dynamic>;

/// Columns × stretches of all sequences, end to end.
Presence find_presence(const Network& network, const Data& data, Job& job) {
  const std::size_t total = data.n_frames();
  const std::vector<std::size_t> starts = first_rows(data);
  const auto stretches = static_cast<Eigen::Index>((total + kStretchFrames - 1) / kStretchFrames);
  Presence present = Presence::Zero(network.n_columns(), stretches);
  std::vector<Eigen::ArrayXd> frames(job.threads(), Eigen::ArrayXd(network.n_columns()));
  job.parallel_for(stretches, [&](std::size_t stretch, int worker) {
    auto seen = present.col(static_cast<Eigen::Index>(stretch));
    const std::size_t end = std::min(total, (stretch + 1) * kStretchFrames);
    for (std::size_t i = stretch * kStretchFrames; i < end && !seen.all(); ++i) {
      const std::size_t s = sequence_at(starts, i);
      read_raw(data.sequences[s], i - starts[s], frames[worker].data());
      seen = seen || !frames[worker].isNaN();
    }
  });
  return present;
}

}  // namespace

Teaching::Teaching(const Network& network, const Data& data, std::size_t first_full_frame,
                   const Team& team, Job& job)
    : Teaching(network) {
  first_full_frame_ = first_full_frame;
  if (network.columns().all(Unit::binary)) return;
  Presence present;
  team.together([&] { present = find_presence(network, data, job); });
  Eigen::ArrayXd counts = present.rowwise().count().cast<double>();
  team.sum(counts.data(), counts.size());
  const double with_any = team.sum(static_cast<double>(present.colwise().any().count()));
  for (int i = 0; i < network.n_visible(); ++i) {
    const double count = counts[network.columns().column_of(i)];
    if (!network.columns().is(i, Unit::binary) && count < kLeastPresence * with_any) {
      presence_[i] = static_cast<float>(count / with_any);
    }
  }
}

Eigen::ArrayXf Teaching::link_penalties() const {
  return kLinkPenalty * presence_ * (1 - presence_);
}

}  // namespace trbm::core
