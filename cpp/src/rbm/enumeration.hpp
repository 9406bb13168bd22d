#pragma once

#include <Eigen/Core>
#include <memory>

#include "rbm/folding.hpp"
#include "support/random.hpp"

namespace trbm::core {

/// Exact answers about one frame's RBM, by listing every state of the hiddens or, where that is
/// cheaper, of the free visibles, which must then be binary or one categorical column. Nothing is
/// allocated after construction.
///
/// `observed` is a frame with NaN where an entry is free, or null if all are.
class Enumeration {
 public:
  static constexpr int kMaxBits = 20;

  /// The work of one solve(), roughly in nanoseconds; infinite beyond kMaxBits. It is highest
  /// with nothing observed. The moments cost as much again.
  static double cost(const Network& network, const float* observed = nullptr);

  /// Whether the network has one column, which is categorical.
  static bool lists_labels(const Network& network);

  /// Has room for every frame whose cost is at most `max_cost`, and for every complete frame. It
  /// reads the network afresh in each solve(), so the parameters may change between calls.
  Enumeration(const Network& network, double max_cost);

  bool affords(const float* observed) const;

  /// At temperature 1, returns the log of the sum of the weights of all hiddens and free visibles:
  /// solve(observed) - solve(nullptr) is the log-probability of the observed entries.
  double solve(const ConditionalRbm& rbm, int row, const float* observed, float temperature = 1);

  // The following methods describe the distribution of the last solve().

  /// E[v] and, unless that is null, Var[v]. An observed entry has its own value and no variance.
  void visible_moments(float* mean, float* variance);
  void hidden_means(float* mean);
  /// Cov[h], if a free visible is not binary. It lasts until the next call.
  Eigen::Ref<const Eigen::MatrixXd> hidden_covariance();
  /// In the same case, the unnormalised weight of each hidden state. Bit j of its number is unit j.
  auto state_weights() const {
    return tree_.segment(Eigen::Index{1} << plan_.bits, Eigen::Index{1} << plan_.bits);
  }
  /// Writes the label probabilities of an unobserved categorical column into one padded row.
  void label_probabilities(const Labels& labels, Rows out);
  /// Writes one exact draw into the first row of `visible` and of `hidden`, which may be empty.
  /// Only the free visibles are meaningful.
  void draw(Key key, Rows visible, Rows hidden);

 private:
  /// Which layer is enumerated ("listed"), and its number of `bits`. The other layer's free units
  /// are summed out: `tabled` of them from a table of their inputs in each state, and the rest in
  /// closed form.
  struct Plan {
    bool lists_hiddens;
    int bits, tabled;
    double cost;
    /// If set, its labels are enumerated instead, and `bits` is 0.
    const Labels* labels = nullptr;
  };
  static Plan plan_for(const Network& network, const float* observed);

  void list_hiddens();
  void list_visibles();
  double list_labels();
  Rows label_weights() { return label_weights_.reshaped(1, plan_.labels->count()); }
  template <class Visit>
  void for_each_block(const Visit& visit);
  /// The unnormalised marginal distribution of the first `bits` listed units.
  auto level(int bits) { return tree_.segment(Eigen::Index{1} << bits, Eigen::Index{1} << bits); }
  void sum_levels();
  void listed_means();
  template <class Visit>
  void for_weighted_blocks(const Visit& visit);
  void tabled_moments();

  const Network* network_;
  double max_cost_;
  std::unique_ptr<Units> hiddens_;

  ConditionalRbm rbm_;
  FoldedRbm folded_;
  Plan plan_{};
  float temperature_ = 1;
  bool has_levels_ = false;

  /// Lower triangle: the listed units' couplings, and their biases on the diagonal.
  Eigen::Matrix<double, kMaxBits, kMaxBits, Eigen::RowMajor | Eigen::DontAlign> form_;
  Eigen::Matrix<double, kMaxBits, kMaxBits, Eigen::DontAlign> covariance_;
  Eigen::Matrix<double, kMaxBits, 1, Eigen::DontAlign> listed_mean_;
  Eigen::ArrayXd tree_, spare_;

  // Per tabled unit: its bias, its weight to each listed unit (`couplings_`), and its input in each
  // state of the first kBlockBits listed units (`table_`).
  Eigen::ArrayXd bias_, offsets_, first_moment_, second_moment_;
  Eigen::ArrayXf rounded_offsets_;
  Buffer couplings_, table_, patterns_, states_, label_weights_;
};

}  // namespace trbm::core
