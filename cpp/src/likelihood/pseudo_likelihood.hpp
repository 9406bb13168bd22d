#pragma once

#include <Eigen/Core>
#include <vector>

#include "model/conditional_rbm.hpp"

namespace trbm::core {

/// The sum over a frame's observed entries of log p(entry | the frame's other entries), in the
/// user's units. Each thread needs its own. It allocates nothing after construction and reads the
/// network afresh in each call. A grey binary value gives the cross-entropy.
class PseudoLikelihood {
 public:
  explicit PseudoLikelihood(const Network& network);

  /// `visible` has means where `observed` has NaN. An empty frame gives 0.
  void score(const ConditionalRbm& rbm, ConstRows visible, ConstRows observed, double* per_row);

 private:
  /// The integral over one Gaussian entry, in standard deviations from a_t, on an even grid.
  struct Integral {
    /// Counts the density at `next`, whose hiddens give the factor exp(gain).
    void add(double gain);
    /// Moves `next` on to the first point that may matter. False if none is left before `end`.
    bool skip_ahead(double gain, double direction);

    int column;
    double stddev, observed, center;
    double next, end, end_gain;
    double peak, sum;  ///< The integral so far is sum · exp(peak) grid steps.
  };

  /// Per column i, the log of the sum over the hiddens, with entry i alone moved by shifts_[i].
  void sum_hiddens(int cols, Eigen::ArrayXd& out);
  double binary_terms(const float* bias, const float* visible, const float* observed);
  double gaussian_terms(const float* bias, const float* observed);
  void sum_hiddens_at_next_points();
  void integrate_side(double direction);

  const Network* network_;
  Buffer hidden_input_, hidden_, center_, shifts_;
  Eigen::ArrayXd unmoved_, on_, off_;
  std::vector<Integral> integrals_;
};

}  // namespace trbm::core
