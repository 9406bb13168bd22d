#pragma once

#include <Eigen/Core>
#include <memory>
#include <vector>

#include "model/conditional_rbm.hpp"

namespace trbm::core {

/// What each particle makes of one frame, given its own history.
struct Proposed {
  /// log p(the observed entries), up to a constant that all particles share.
  Eigen::ArrayXd log_probability;
  /// Particles × missing entries: their posterior moments, and a draw.
  Eigen::ArrayXXf mean, variance, draw;
};

class Proposal {
 public:
  virtual ~Proposal() = default;
  /// `rbm` has a row per particle, and `out` is already of the right size.
  virtual void propose(const ConditionalRbm& rbm, ConstRows frame, const std::vector<int>& missing,
                       Key key, Proposed& out) = 0;
};

/// Each particle's RBM is enumerated. The model's Enumeration::cost must be finite.
std::unique_ptr<Proposal> exact_proposal(const Network& network);

/// Sums run over a sample of hidden states that all particles share, drawn from the RBM with their
/// mean biases and reweighted for each. Errors in Z_t are then mostly shared too, and cancel.
std::unique_ptr<Proposal> shared_states_proposal(const Network& network, int particles);

}  // namespace trbm::core
