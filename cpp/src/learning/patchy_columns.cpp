#include "learning/patchy_columns.hpp"

#include <algorithm>
#include <cmath>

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

PatchyColumns::PatchyColumns(const Network& network, const Data& data, const Team& team, Job& job) {
  if (!network.layout().shape.gaussian) return;
  Presence present;
  team.together([&] { present = find_presence(network, data, job); });
  Eigen::ArrayXd counts = present.rowwise().count().cast<double>();
  team.sum(counts.data(), counts.size());
  const double with_any = team.sum(static_cast<double>(present.colwise().any().count()));
  for (int i = 0; i < network.n_visible(); ++i) {
    if (!network.visible_columns().is_gaussian(i) || counts[i] >= kLeastPresence * with_any)
      continue;
    const double share = counts[i] / with_any;
    columns_.push_back(i);
    penalties_.push_back(static_cast<float>(kLinkPenalty * share * (1 - share)));
  }
  if (columns_.empty() || network.layout().shape.lags.vv.empty()) return;

  overlaps_.setZero(std::ssize(columns_), network.n_visible());
  for (const auto seen : present.colwise()) {
    const Eigen::ArrayXd patchy_seen = seen(columns_).cast<double>();
    for (int j = 0; j < network.n_visible(); ++j) {
      if (seen[j]) overlaps_.col(j) += patchy_seen;
    }
  }
  team.sum(overlaps_.data(), overlaps_.size());
  overlaps_.rowwise() /= counts.max(1).transpose();
}

void PatchyColumns::restrain(const Network& network, const Region& region, Rows sum, float frames,
                             float decay) const {
  if (columns_.empty() || region.link == nullptr || region.slot->is_vector) return;
  const ConstRows values = region.in(network.values());
  for (int p = 0; region.target == Layer::visible && p < std::ssize(columns_); ++p) {
    const int j = columns_[p] - region.col;
    if (j < 0 || j >= region.cols) continue;
    for (int i = 0; i < region.rows; ++i)
      sum.row(i)[j] -= frames * penalties_[p] * values.row(i)[j];
  }
  for (int p = 0; region.link->source == Layer::visible && p < std::ssize(columns_); ++p) {
    const int i = columns_[p] - region.row;
    if (i < 0 || i >= region.rows) continue;
    for (int j = 0; j < region.cols; ++j) {
      if (region.target == Layer::visible && overlaps_(p, region.col + j) >= kLeastPresence)
        continue;
      // What offsets the decay, so that the link keeps what other data has taught it.
      sum.row(i)[j] = frames * decay * values.row(i)[j];
    }
  }
}

}  // namespace trbm::core
