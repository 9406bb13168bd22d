#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "rbm/annealing.hpp"
#include "trbm/queries.hpp"

namespace trbm::core {

/// Estimates are repeatable unless the caller gives a seed.
constexpr Key kScoringSeed = 0;

/// The log-probability of a frame's observed entries, by the annealing direction that tends to
/// underrate it and by the one that tends to overrate it. They are equal where it is exact.
struct Score {
  double middle() const { return (low + high) / 2; }

  double low = 0, high = 0;
};

/// Collects frames, each with its own RBM, and scores them together: a frame's score is its clamped
/// log partition function less the free one. Each of those is enumerated if that is cheap and
/// annealed if not, and equal ones are found once.
class ScoreQueue {
 public:
  /// Which log partition functions make up a score. The free one alone keeps its minus sign.
  enum class Terms : std::uint8_t { both, clamped, free };

  struct Settings {
    /// For scoring this many RBMs. Refuses bad options.
    Settings(const LikelihoodOptions& options, const RunOptions& run, double rbms);

    Effort effort;
    double tolerance;
    int max_steps;
    Key key;
    Terms terms = Terms::both;
  };

  /// How many frames fit in a modest amount of memory.
  static int capacity_for(const Network& network);

  ScoreQueue(const Network& network, int capacity, const Settings& settings, Job& job);

  int size() const { return size_; }
  bool full() const { return size_ == observed_.rows(); }
  void push(const ConditionalRbm& rbm, int row, const float* observed);
  /// Empties the queue, and advances the job by `progress`. The scores are in the user's units and
  /// the order of pushing, and last until the next call.
  std::span<const Score> flush(double progress);

  /// Summed over every flush; its weight is zero if nothing was annealed.
  const Disagreement& disagreement() const { return disagreement_; }
  /// A warning, if the budget ran out before the two directions agreed.
  std::optional<std::string> shortfall() const;

 private:
  /// One log partition function of one frame.
  struct Request {
    auto operator<=>(const Request&) const = default;

    std::size_t hash;
    bool clamped;
    int row;
  };
  /// One distinct log partition function: a range of equal entries in `requests_`.
  struct Term {
    int first, count;
    bool exact = false;
    LogPartitionBounds log_partition{};
  };

  ConditionalRbm rbm() const { return {network_, visible_bias_.all(), hidden_bias_.all()}; }
  bool are_equal(const Request& one, const Request& other) const;
  void find_terms();
  void enumerate(double progress);
  void anneal(double progress);

  const Network* network_;
  Settings settings_;
  Job* job_;
  int size_ = 0;
  Buffer visible_bias_, hidden_bias_, observed_;
  std::vector<Request> requests_;
  std::vector<Term> terms_;
  std::vector<Score> scores_;
  Solvers solvers_;
  Annealing annealing_;
  Disagreement disagreement_;
  double apart_ = 0, frames_ = 0;
};

}  // namespace trbm::core
