#pragma once

#include <optional>
#include <string>

#include "rbm/score_queue.hpp"
#include "sequence/particle_filter.hpp"

namespace trbm::core {

/// Whether the TRBM as defined differs from its filter: whether a link reads anything unobserved.
bool needs_particles(const Network& network, bool any_missing);

/// A particle filter over the binary hidden states, for the marginal likelihood and the smoothing
/// of a TRBM. Its weights are normalised probabilities, and it uses all threads.
class HiddenPaths final : Proposal {
 public:
  /// Plans for this many frames, and refuses at once if annealing would exceed the time budget.
  HiddenPaths(const Network& network, std::size_t frames, const LikelihoodOptions& options,
              const RunOptions& run, Job& job);

  ParticleFilter& particles() { return particles_; }
  /// Weighs the next frame and returns log p(its observed entries | those before), if it has any.
  /// The data must have passed check_data.
  std::optional<Score> weigh(const Data& data, std::size_t sequence);
  void advance() { particles_.advance(key_); }

  const ScoreQueue& queue() const { return queue_; }
  /// A warning, if few particles held all the weight at some frame.
  std::optional<std::string> collapse() const;

 private:
  struct Plan {
    Plan(const Network& network, std::size_t frames, const LikelihoodOptions& options,
         const RunOptions& run);

    ScoreQueue::Settings settings;
    int particles;
  };

  Eigen::ArrayXd weigh(const ConditionalRbm& rbm, ConstRows observed, Key key,
                       const EntryMoments& moments) override;
  void complete(const ConditionalRbm& rbm, ConstRows observed, const int* parents, const Key* keys,
                Rows visible, Rows hidden) override;

  Job* job_;
  Plan plan_;
  ParticleFilter particles_;
  ScoreQueue queue_;
  Solvers solvers_;
  // Of the frame that was last weighed.
  Key key_ = 0;
  double gap_ = 0;  ///< The mean difference between forward and reverse annealing.

  struct Collapse {
    std::size_t frames = 0, sequence = 0, time = 0;
    double size = 0;
  } collapse_;
};

}  // namespace trbm::core
