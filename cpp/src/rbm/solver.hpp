#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "rbm/annealer.hpp"
#include "rbm/chains.hpp"
#include "rbm/effort.hpp"
#include "rbm/enumeration.hpp"
#include "support/per_worker.hpp"

namespace trbm::core {

/// The outputs of Solver::infer, with a row for each RBM. Empty ones are not computed.
struct Answers {
  Rows visible_mean, hidden_mean;
  Rows visible, hidden;  ///< One draw; `hidden` needs `visible`.
};

/// A request for the log partition function of one row, with its observed entries clamped or not.
struct LogZRequest {
  int row;
  bool clamped;
  Key key = 0;
  /// Not read by the Solver. `weight` is how many frames' scores the result stands for, and `share`
  /// its number of annealing steps relative to the mean of all requests.
  double weight = 1, share = 1;
  Annealed result{};
};

/// Answers questions about frames' RBMs, in the model's units. It is the only place that chooses
/// between enumeration, chains and annealing. A row's answer follows from its RBM, its entries and
/// its key alone. Each thread needs its own; only the constructor allocates.
///
/// `observed` has a row for each RBM, with NaN where an entry is free, or is empty if all are.
class Solver {
 public:
  static constexpr int kMostRows = 128;

  /// `rows` is how many RBMs come at a time, to all threads together. It polls `job`, if any. While
  /// the network learns, its chains read `rounded`, which the caller keeps up to date.
  Solver(const Network& network, const Effort& effort, int rows, Job* job = nullptr,
         const RoundedNetwork* rounded = nullptr);

  /// The enumerator, or null if the effort does not afford enumerating this frame. Null `observed`
  /// leaves all free.
  Enumeration* exact(const float* observed);

  /// Means and draws given the observed entries, which come back as they are.
  void infer(const ConditionalRbm& rbm, ConstRows observed, const Key* keys, const Answers& out,
             float temperature = 1);
  /// Draws for RBMs that all observe the same entries.
  void draw(const ConditionalRbm& rbm, ConstRows observed, const Key* keys, Rows visible,
            Rows hidden, float temperature = 1);
  /// Fills `states`, a multiple of the effort's chains, with hidden states of a single RBM.
  void draw_states(const ConditionalRbm& rbm, ConstRows frame, Key key, Rows states);
  /// Both phases of contrastive divergence, for at most kMostRows complete frames: P(h | data), the
  /// model's visibles, and P(h | those). `drive` is data · up, or empty.
  void reconstruct(const ConditionalRbm& rbm, ConstRows data, const Key* keys, Rows data_hidden,
                   Rows visible, Rows hidden, ConstRows drive = {});
  /// Enumerates each log partition function, or anneals it in both directions; the reverse chain
  /// starts from its row of `frames`. It often calls `tick(n)`, where n is the work just done, in
  /// requests.
  void log_partitions(const ConditionalRbm& rbm, ConstRows frames, std::span<LogZRequest> requests,
                      const AnnealingSchedule& schedule, FunctionRef<void(double)> tick);

 private:
  void poll() const;
  void settle(const ConditionalRbm& rbm, ConstRows observed, float temperature);
  void run_chains(const ConditionalRbm& rbm, ConstRows observed, const Answers& out,
                  float temperature);
  /// Averages the chains' means into `out`. Returns the fraction of the samples whose state another
  /// chain had also visited; see StatePool.
  float average_chains(const Answers& out, int sweeps);
  bool is_steady(ConstRows observed, ConstRows mean);

  const Network* network_;
  Effort effort_;
  Job* job_;
  bool all_exact_;
  int capacity_;  ///< In chains.
  std::unique_ptr<RoundedNetwork> own_rounded_;
  Enumeration enumeration_;
  std::optional<Annealer> annealer_;
  Chains chains_;

  /// Per chain: its key, its RBM's row, and that row's place in the two biases and in `observed`.
  std::vector<Key> keys_;
  std::vector<int> rows_;
  std::array<std::vector<int>, 3> places_;
  Buffer visible_, visible_sums_, visible_scratch_, hidden_sums_, hidden_scratch_;
  Buffer totals_{1, network_->n_visible()};  ///< For is_steady().
};

/// One for each worker of a job.
struct Solvers : PerWorker<Solver> {
  Solvers(const Network& network, const Effort& effort, int rows, Job& job,
          const RoundedNetwork* rounded = nullptr)
      : PerWorker(job, [&network, effort, rows, &job, rounded] {
          return Solver(network, effort, rows, &job, rounded);
        }) {}
};

}  // namespace trbm::core
