#pragma once

#include <Eigen/Core>
#include <array>
#include <span>
#include <vector>

#include "links/rounded_network.hpp"
#include "rbm/folding.hpp"
#include "support/function_ref.hpp"
#include "support/random.hpp"

namespace trbm::core {

/// Two estimates of one log partition function. Forward annealed importance sampling (Neal 2001)
/// tends to be too low. Reverse annealing from a typical state (Burda, Grosse & Salakhutdinov 2015)
/// tends to be too high, so together they bracket the truth.
struct LogPartitionBounds {
  double gap() const { return reverse - forward; }

  double forward, reverse;
};

/// The inverse temperatures of an annealing run. Each stage has the same number of steps, but may
/// cover a different range of beta.
class AnnealingSchedule {
 public:
  static constexpr int kStages = 16;
  using PerStage = std::array<double, kStages>;

  AnnealingSchedule(int n_steps);

  float beta(int step) const;
  int first_step(int stage) const;
  /// Moves the stages' ends so that each contributes equally to the spread of the log importance
  /// weights ("work"), given each stage's `spreads` so far. That minimises the gap between the two
  /// directions for a given number of steps.
  void balance(const PerStage& spreads);

  int steps;

 private:
  std::array<double, kStages + 1> ends_;
};

struct Annealed : LogPartitionBounds {
  AnnealingSchedule::PerStage stage_gaps;  ///< Each stage's contribution to gap().
};

/// Annealed importance sampling in both directions for a block of RBMs, a pair of chains each. A
/// row's result depends on its RBM and key alone. Each thread needs its own; only the constructor
/// allocates.
///
/// The path starts from independent units and ends in the folded RBM (see folding.hpp). At beta,
/// the weights are beta · W, the visibles keep their biases, and the hidden bias is
///
///     base + beta · linear + beta² · quadratic.
///
/// With `linear`, the hiddens start as if the visibles were at their initial means. Summing out
/// real visibles couples the hiddens in proportion to beta², so `quadratic` lets the bias that
/// balances this grow at the same pace: otherwise distant modes would appear only at the end, where
/// no chain can reach them.
class Annealer {
 public:
  /// The work of one step of one chain, roughly in nanoseconds.
  static double cost_per_step(const Network& network);

  /// If `rounded` is given and its weights are small enough, chains run in 16-bit arithmetic. The
  /// importance weights then correct for the quantisation.
  Annealer(const Network& network, int capacity, const RoundedNetwork* rounded);

  /// Sets up row i to estimate log Z of `rbm`'s `row`, with the entries of `observed` clamped (null
  /// for none). The reverse chain starts near the frame `start`, where NaN means no preference.
  void set_up_row(int i, const ConditionalRbm& rbm, int row, const float* observed,
                  const float* start, Key key);
  /// Anneals one row for each result, forward and in reverse. After each step it calls `tick` with
  /// the fraction of the run that the step took.
  void run(std::span<Annealed* const> results, const AnnealingSchedule& schedule,
           FunctionRef<void(double)> tick);

 private:
  double fit_path(int i);
  void sweep(float beta, float next_beta);
  void draw_hiddens(float beta, float next_beta);
  void sweep_rounded(float beta, float next_beta);
  void add_rounding_errors(bool at_target, double sign);

  const Network* network_;
  const RoundedNetwork* rounded_;
  bool tabulate_, any_clamped_ = false;
  int count_ = 0;
  std::uint64_t draws_ = 0;
  Buffer visible_bias_, visible_, starts_, free_;
  Buffer base_, linear_, quadratic_, hidden_slope_;
  BitBuffer hidden_;
  std::vector<Key> keys_;
  std::vector<double> at_base_, work_;
  FoldedRbm folded_;

  FieldBuffer visible_fields_, base_fields_, linear_fields_;
  BitBuffer visible_states_, free_bits_;
  std::vector<std::int32_t> drives_;
};

}  // namespace trbm::core
