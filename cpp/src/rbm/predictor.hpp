#pragma once

#include "rbm/solver.hpp"

namespace trbm::core {

/// Point predictions from frames' RBMs. The units' means are not enough where a column is a
/// nonlinear function of its unit or an embedded category. Each thread needs its own.
class Predictor {
 public:
  /// The arguments are those of Solver's constructor.
  Predictor(const Network& network, int rows, Job* job = nullptr);

  Solver& solver() { return solver_; }
  /// The units that decode to each column's mean, or to its most probable label. Those of tracked
  /// columns are the means of their residuals, and `variances` gets the variances of those.
  void predict(const ConditionalRbm& rbm, const Key* keys, Rows out, Rows variances);
  /// One padded row of probabilities, for a single RBM.
  void weigh_labels(const ConditionalRbm& rbm, Key key, const Labels& labels, Rows out);

 private:
  /// Enumerates a single RBM if possible. Otherwise it draws hidden states, and stores the
  /// visibles' inputs in `fields_`.
  void prepare(const ConditionalRbm& rbm, Key key);
  /// The label probabilities of the RBM of the last prepare().
  void probabilities(const Labels& labels, Rows out);
  void variances_of_states();

  const Network* network_;
  Solver solver_;
  Enumeration* exact() { return solver_.exact(nullptr); }
  bool means_suffice_;
  Buffer states_, fields_, work_, moments_, weights_;
};

}  // namespace trbm::core
