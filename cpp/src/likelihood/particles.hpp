#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "inference/frame_sampler.hpp"
#include "inference/history.hpp"
#include "likelihood/score_queue.hpp"

namespace trbm::core {

/// Whether the TRBM as defined differs from its filter: whether a link reads anything unobserved.
bool needs_particles(const Network& network, bool any_missing);

/// How much work a particle filter gets.
struct ParticleEffort {
  /// Refuses annealing that would pass the budget.
  ParticleEffort(const Network& network, std::size_t frames, const LikelihoodOptions& options,
                 const RunOptions& run);

  int particles;
  ScoreQueue::Settings settings;
};

/// Particles over the hidden states and the missing entries. Each is weighted by the next frame's
/// probability under its own RBM, and then draws that frame's unknowns from their exact posterior
/// (from a Gibbs chain if there are too many).
class ParticleFilter {
 public:
  ParticleFilter(const Network& network, const ParticleEffort& effort, Job& job);

  /// Starts a sequence of data that passed check_data.
  void start(const Data& data, std::size_t sequence);
  /// Takes in the next frame and returns log p(its observed entries | those before), if it has any.
  std::optional<Score> step();

  // After a step.

  const Eigen::ArrayXd& weights() const { return weights_; }  ///< They sum to 1.
  ConstRows hidden() const { return hidden_.all(); }
  /// Whose past each particle took over in the last step; empty if all kept their own.
  std::span<const int> parents() const { return parents_; }

  /// Of the sum of all steps' scores so far.
  double variance() const { return variance_ + family_gains_.square().sum(); }
  const ScoreQueue& queue() const { return queue_; }
  /// A warning, if few particles held all the weight at some frame.
  std::optional<std::string> collapse() const;

 private:
  void renew_families();
  Score reweigh(const ConditionalRbm& rbm);
  void resample(Key key);
  void draw(const ConditionalRbm& rbm, Key key);

  const Network* network_;
  Job* job_;
  const int count_;
  Key key_;
  const Data* data_ = nullptr;
  std::size_t sequence_ = 0;
  LaneHistory history_;
  ScoreQueue queue_;
  std::vector<FrameSampler> samplers_;  ///< One per worker.
  Buffer visible_bias_, hidden_bias_, observed_, hidden_;
  Eigen::ArrayXd weights_, updated_;
  std::vector<int> parents_;
  std::vector<Key> keys_;

  /// Particles with one ancestor at the start of a stretch of frames are a family. Families gain
  /// weight independently, so their gains' squares add up to the variance (Chan & Lai 2013).
  Eigen::ArrayXi families_;
  Eigen::ArrayXd family_gains_;
  double variance_ = 0;

  struct Collapse {
    std::size_t frames = 0, sequence = 0, time = 0;
    double size = 0;
  } collapse_;
};

}  // namespace trbm::core
