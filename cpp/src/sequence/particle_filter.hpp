#pragma once

#include <Eigen/Core>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "links/cursor.hpp"
#include "rbm/interval_mass.hpp"
#include "sequence/proposal.hpp"
#include "trbm/queries.hpp"

namespace trbm::core {

/// Kish's effective sample size, for weights that sum to 1.
inline double effective_size(const Eigen::ArrayXd& weights) { return 1 / weights.square().sum(); }

/// A particle filter over the missing entries and, with sampled history, the hidden states. For
/// each frame, cursor() reads it, and weigh() multiplies each weight by the frame's probability
/// under that particle's RBM. Then advance() resamples if the effective sample size is below half,
/// and draws the frame's unknowns.
class ParticleFilter {
 public:
  ParticleFilter(const Network& network, int count, History history, Proposal& proposal);

  Cursor& cursor() { return cursor_; }
  /// Resets the weights and the ancestry. Particles start a new sequence, or continue the first
  /// lane of `from`.
  void start(const Cursor* from = nullptr);

  /// Returns the log of the frame's mean probability. A frame that would leave fewer than
  /// `least_survivors` effective particles, or that none can weigh, leaves the weights as they are.
  double weigh(Key key, const EntryMoments& moments = {}, double least_survivors = 0);
  void advance(Key key);

  const Eigen::ArrayXd& weights() const { return weights_; }  ///< They sum to 1.
  /// Systematic resampling, into any number of `chosen`.
  void choose(Key key, std::span<int> chosen) const;

  // Ancestry, for smoothing. A generation is the particles at one frame. They are stored on
  // request, and dropped oldest first. The oldest has the index 0.

  void remember_generation();
  void forget_generation() { ancestors_.pop_front(); }
  int ancestor(std::size_t generation, int particle) const {
    return ancestors_[generation][particle];
  }
  /// For each particle of that generation, the total weight of its present descendants.
  Eigen::ArrayXd descendants(std::size_t generation) const;

 private:
  History history_;
  Proposal* proposal_;
  Cursor cursor_;
  IntervalMass mass_;
  Eigen::ArrayXd weights_;
  std::vector<int> parents_;
  std::vector<Key> keys_;
  std::deque<Eigen::ArrayXi> ancestors_;  ///< Of each present particle, in each generation.
};

}  // namespace trbm::core
