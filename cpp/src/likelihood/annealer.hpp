#pragma once

#include <Eigen/Core>
#include <vector>

#include "model/conditional_rbm.hpp"
#include "support/function_ref.hpp"
#include "support/random.hpp"

namespace trbm::core {

/// Two estimates of one log partition function. Annealing forward errs low and in reverse, if it
/// starts from a typical state, high; when both are close, so is each to the truth.
struct Bracket {
  double gap() const { return reverse - forward; }

  double forward, reverse;
};

/// Annealed importance sampling in both directions for a block of RBMs, a pair of chains each. It
/// works on the folded RBMs (see folding.hpp), along the geometric path from independent units that
/// are fitted to each. A row's result depends on its RBM and key alone. Each thread needs its own;
/// only the constructor allocates.
class Annealer {
 public:
  /// The work of one step of one chain, roughly in nanoseconds.
  static double cost_per_step(const Network& network);

  Annealer(const Network& network, int capacity);

  /// Poses row i: log Z of `rbm`'s `row`, with the entries of `observed` clamped (null for none).
  /// The reverse chain starts near the frame `start`, where NaN means no preference.
  void pose(int i, const ConditionalRbm& rbm, int row, const float* observed, const float* start,
            Key key);
  /// Anneals the first `count` rows, `steps` sweeps each way, and calls `tick(share just done)`
  /// often.
  void run(int count, int steps, Bracket* out, FunctionRef<void(double)> tick);

 private:
  /// One layer's side of the path. Its input at beta is base + beta · (offset + the other's field).
  struct Side {
    Side(int rows, int cols)
        : bias(rows, cols), base(rows, cols), offset(rows, cols), change(rows, cols) {}

    Buffer bias, base, offset, change;
  };

  void fit_base();
  void set_offsets();
  double base_log_partition(int i) const;
  void sweep(float beta, double gain);
  void draw_hiddens(float beta, double gain);

  const Network* network_;
  bool tabulate_, any_clamped_ = false;
  int count_ = 0;
  std::uint64_t draws_ = 0;
  Side visible_, hidden_;
  Buffer states_, starts_, free_, visible_weights_, visible_mean_, hidden_mean_;
  BitBuffer hidden_states_;
  std::vector<Key> keys_;
  std::vector<double> constants_, work_;
  Eigen::ArrayXd folded_;
};

}  // namespace trbm::core
