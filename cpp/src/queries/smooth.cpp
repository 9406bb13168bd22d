#include <algorithm>
#include <cstdint>
#include <deque>

#include "model/access.hpp"
#include "queries/scored_frames.hpp"
#include "sequence/hidden_paths.hpp"

namespace trbm {

using namespace core;

namespace {

constexpr std::size_t kExtraLag = 4, kMostStateBytes = 128 << 20;
constexpr double kFewLeft = 0.08;

/// Fixed-lag smoothing with an adaptive lag: averages each frame's hidden states over the ancestors
/// of later particles. Resampling thins those ancestors out, so a frame's result is written once
/// few are left, or at the end of its sequence.
void smooth_sequence(HiddenPaths& paths, const Data& data, std::size_t sequence, float*& out) {
  ParticleFilter& particles = paths.particles();
  Cursor& cursor = particles.cursor();
  const int n_hidden = cursor.network().n_hidden();
  const std::size_t shortest = cursor.network().layout().max_lag + kExtraLag;
  const std::size_t longest = kMostStateBytes / (cursor.lanes() * (n_hidden + sizeof(int)));
  std::deque<Eigen::Array<std::uint8_t, Eigen::Dynamic, Eigen::Dynamic>> open;
  particles.start();
  for (std::size_t left = data.sequences[sequence].rows; left-- > 0;) {
    paths.weigh(data, sequence);
    paths.advance();
    particles.remember_generation();
    open.emplace_back(array_of(cursor.written(Side::hidden, 1)).cast<std::uint8_t>());
    while (open.size() > (left > 0 ? shortest : 0)) {
      const Eigen::ArrayXd weights = particles.descendants(0);
      const bool many_left = effective_size(weights) > kFewLeft * cursor.lanes();
      if (left > 0 && many_left && open.size() <= longest) break;
      for (int unit = 0; unit < n_hidden; ++unit) {
        *out++ = static_cast<float>((widened(open.front().col(unit)) * weights).sum());
      }
      open.pop_front();
      particles.forget_generation();
    }
  }
}

}  // namespace

Smoothed Model::smooth(const Data& data, const SmoothOptions& options,
                       const RunOptions& run) const {
  const Network& network = Access::only_layer(*this, "smooth");
  Job job(run);
  const ScoredFrames scored(network, data, job);
  if (!needs_particles(network, scored.any_missing)) return {filter(data, run), {}};
  scored.refuse_grey();
  HiddenPaths paths(network, data.n_frames(),
                    {.particles = options.particles, .budget = options.budget}, run, job);
  Smoothed smoothed{Matrix<float>(data.n_frames(), network.n_hidden()), {}};
  float* out = smoothed.hidden.values.data();
  for (std::size_t s = 0; s < data.sequences.size(); ++s) smooth_sequence(paths, data, s, out);
  for (const auto& warning : {paths.queue().shortfall(), paths.collapse()}) {
    if (warning) smoothed.warnings.push_back(*warning);
  }
  return smoothed;
}

}  // namespace trbm
