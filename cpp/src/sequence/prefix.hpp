#pragma once

#include <optional>

#include "sequence/online.hpp"
#include "sequence/particle_filter.hpp"
#include "sequence/paths.hpp"
#include "support/job.hpp"

namespace trbm::core {

/// The state from which sampled paths continue a prefix. The filter reads most of the prefix. Its
/// last frames are sampled, so that the paths differ in their missing entries and hidden states.
/// Where it is cheap, a particle filter draws those from their posterior.
class Prefix {
 public:
  /// With `is_smoothed`, the paths draw those last frames themselves, given the clamp as well.
  Prefix(const Model& model, const SampleOptions& options, Key seed, Job& job, bool is_smoothed);

  /// How many of its frames have been read. Paths draw the rest.
  std::size_t frames_read() const { return frames_read_; }
  /// The lowest layer's past, if the paths are smoothed.
  const Cursor& past() { return filter_.cursor(); }
  void start(Paths& paths, int first_path);

 private:
  void run_particles(const Network& network, Key seed, Job& job);

  const Model& model_;
  const SampleOptions& options_;
  OnlineFilter filter_;
  std::size_t frames_read_;
  std::optional<ExactProposal> proposal_;
  std::optional<ParticleFilter> particles_;
  std::vector<int> origins_;  ///< Each path's lane of the particles or of the filter.
};

}  // namespace trbm::core
