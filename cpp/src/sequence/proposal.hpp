#pragma once

#include <Eigen/Core>

#include "rbm/solver.hpp"
#include "support/random.hpp"

namespace trbm::core {

/// Each particle's posterior over a frame's missing entries. Both are empty if it is not wanted.
struct EntryMoments {
  Rows mean, variance;
};

/// How a particle filter weighs and extends its particles at one frame. `rbm` and `observed` have a
/// row for each particle. `observed` has NaN where the frame is missing, and its rows differ only
/// in the residuals of tracked columns.
class Proposal {
 public:
  virtual ~Proposal() = default;

  /// log p(the observed entries), up to a constant that all particles share.
  virtual Eigen::ArrayXd weigh(const ConditionalRbm& rbm, ConstRows observed, Key key,
                               const EntryMoments& moments) = 0;
  /// Draws the frame's hiddens and missing entries. Particle i uses the RBM in row `parents[i]`.
  virtual void complete(const ConditionalRbm& rbm, ConstRows observed, const int* parents,
                        const Key* keys, Rows visible, Rows hidden) = 0;
};

/// Each particle's RBM is enumerated, which must be possible.
class ExactProposal final : public Proposal {
 public:
  ExactProposal(const Network& network, int particles)
      : solver_(network, Effort::exact(network), particles) {}

  Eigen::ArrayXd weigh(const ConditionalRbm& rbm, ConstRows observed, Key key,
                       const EntryMoments& moments) override;
  void complete(const ConditionalRbm& rbm, ConstRows observed, const int* parents, const Key* keys,
                Rows visible, Rows hidden) override {
    solver_.draw(rbm.select(parents, visible.rows), observed, keys, visible, hidden, temperature);
  }

  float temperature = 1;

 private:
  Solver solver_;
};

}  // namespace trbm::core
