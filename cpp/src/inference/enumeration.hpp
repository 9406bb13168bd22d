#pragma once

#include <Eigen/Core>
#include <vector>

#include "model/conditional_rbm.hpp"
#include "support/random.hpp"

namespace trbm::core {

/// Exact answers about one frame's RBM, by listing every state of the hiddens or, where that is
/// cheaper, of the free visibles (which must then be binary). Each thread needs its own; nothing is
/// allocated after construction. All is in the model's units.
///
/// `observed` is a frame with NaN where an entry is free, or null if all are.
class Enumeration {
 public:
  static constexpr int kMaxBits = 20;

  /// The work of one solve(), roughly in nanoseconds; infinite beyond kMaxBits. It is highest
  /// with nothing observed. moments() costs as much again.
  static double cost(const Network& network, const float* observed = nullptr);

  /// Has room for every frame whose cost is at most `max_cost`, and for every complete frame. It
  /// reads the network afresh in each solve(), so the parameters may change between calls.
  Enumeration(const Network& network, double max_cost);

  bool affords(const float* observed = nullptr) const;

  /// The log of the sum, over the hiddens and the free visibles, of exp(-energy / temperature).
  /// solve(observed) - solve(nullptr) is the log-probability of the observed entries.
  double solve(const ConditionalRbm& rbm, int row, const float* observed = nullptr,
               float temperature = 1);

  // About the distribution of the last solve(). Any output may be null.

  /// E[v], Var[v] and E[h]. An observed entry has its own value and no variance.
  void moments(float* visible_mean, float* visible_variance, float* hidden_mean);
  /// One exact draw, with the hiddens as 0 or 1. Draws from different keys are independent.
  void draw(Key key, float* visible, float* hidden);

 private:
  /// Which layer is listed. The other one's free binary units are summed out one by one.
  struct Plan {
    bool lists_hiddens;
    int bits, summed;
    double cost;
  };
  static Plan plan_for(const Network& network, const float* observed);

  void list_hiddens();
  void list_visibles();
  template <class Visit>
  void for_each_block(const Visit& visit);
  /// The weights of the states of the first `bits` listed units.
  auto level(int bits) { return tree_.segment(Eigen::Index{1} << bits, Eigen::Index{1} << bits); }
  void sum_levels();
  void listed_covariance();
  void gaussian_moments(float* mean, float* variance);

  const Network* network_;
  double max_cost_;

  Plan plan_{};
  double temperature_ = 1;
  bool has_levels_ = false;
  std::vector<int> free_binary_, free_gaussian_;
  Eigen::ArrayXf anchor_;
  Eigen::ArrayXd visible_bias_, hidden_bias_;  ///< Of the folded RBM.

  /// Lower triangle: the listed units' couplings, and their biases on the diagonal.
  Eigen::Matrix<double, kMaxBits, kMaxBits, Eigen::RowMajor | Eigen::DontAlign> form_;
  Eigen::Matrix<double, kMaxBits, 1, Eigen::DontAlign> listed_mean_;
  Eigen::ArrayXd tree_, spare_;

  // Per summed unit: its bias, its weight to each listed unit, and its input from the first few.
  Eigen::ArrayXd summed_bias_, summed_input_, summed_mean_;
  Eigen::ArrayXf offsets_;
  Buffer couplings_, table_, patterns_;
};

}  // namespace trbm::core
