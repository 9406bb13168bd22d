#pragma once

#include <mutex>
#include <span>
#include <vector>

#include "inference/enumeration.hpp"
#include "learning/backpropagation.hpp"
#include "learning/batches.hpp"
#include "learning/clamped_chains.hpp"
#include "learning/patchy_columns.hpp"
#include "trbm/training.hpp"

namespace trbm::core {

struct Rule {
  int gibbs_steps = 1;
  Reconstruction reconstruction = Reconstruction::sampled;
  bool residual_basis = false;  ///< See residual_basis.hpp.
  /// Frames before this time of a sequence teach only the `initial` vectors.
  std::size_t first_full_frame = 0;
  /// Gaussian columns whose parameters learn nothing where they are missing; borrowed.
  std::span<const PatchyColumn> patchy_columns;
};

/// Each frame's data-minus-model statistics, of which the gradient is a sum.
struct Differences {
  ConstRows of(Layer layer) const { return layer == Layer::visible ? visible : hidden; }

  ConstRows visible, hidden;  ///< dv and dh.
  /// dW = diag(1 / s) (data_visible' data_hidden - model_visible' model_hidden).
  ConstRows data_visible, data_hidden, model_visible, model_hidden;
  ConstRows squares;  ///< (z - a)², data minus model; only with Gaussian columns.
};

/// The first phase of an update: filters a batch, then runs CD-k on every frame's own RBM.
class ContrastiveDivergence {
 public:
  ContrastiveDivergence(const Network& network, BatchShape shape, const Rule& rule, int threads);

  void run(const Data& data, std::span<const Span> spans, Key key, Job& job);

  const Filter& filter() const { return filter_; }
  const Differences& differences() const { return differences_; }
  bool is_empty(int frame) const { return filter_.frame(frame).missing == network_->n_visible(); }
  /// Whether the frame teaches all parameters.
  bool counts(int frame) const {
    return !is_empty(frame) && filter_.frame(frame).time >= rule_.first_full_frame;
  }
  /// |data - reconstruction|².
  float squared_error(int frame) const { return squared_errors_[frame]; }

 private:
  /// Some consecutive frames, and the worker that has them.
  struct Block {
    template <class View>
    View of(View all) const {
      return all.slice(first, count);
    }

    int first, count, worker;
  };

  void positive_phase(const Block& block);
  void negative_phase(const Block& block, Key key, Job& job);
  void subtract(const Block& block);
  void subtract_gaussian(const Block& block, ConstRows data);
  void to_residual_basis(const Block& block);
  void leave_out_patchy(const Block& block);
  ConstRows data_visible() const;

  const Network* network_;
  Rule rule_;
  PieceFilter filter_;
  ClampedChains clamped_;
  Backpropagation backpropagation_;
  Buffer completed_;  ///< The data with draws for its missing entries.
  std::once_flag first_gap_;
  Buffer data_hidden_, model_visible_, model_hidden_;
  Buffer data_residuals_, squares_, gaussian_mask_, variances_;
  BitBuffer hidden_states_, visible_states_;
  std::vector<Buffer> scratch_;            ///< Per worker.
  std::vector<Enumeration> enumerations_;  ///< Per worker, for exact draws.
  std::vector<Key> keys_;
  std::vector<float> squared_errors_;
  Differences differences_;
};

}  // namespace trbm::core
