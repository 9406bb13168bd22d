#include "learning/update/contrastive_divergence.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace trbm::core {
namespace {

/// The weight of the sparsity penalty, beside the log-likelihood of a frame.
constexpr float kSparsityCost = 2;

}  // namespace

ContrastiveDivergence::ContrastiveDivergence(const Network& network, BatchShape shape,
                                             const Settings& settings,
                                             const LossWeights& loss_weights,
                                             const Coordinates& coordinates, Job& job,
                                             const RoundedNetwork* rounded,
                                             const Standardised* standardised)
    : network_(&network),
      loss_weights_(&loss_weights),
      coordinates_(&coordinates),
      job_(&job),
      model_is_mean_(settings.reconstruction == Reconstruction::mean),
      sparsity_(settings.sparsity),
      filter_(network, shape, Effort::for_training_gaps(*settings.gibbs_steps), job, rounded,
              standardised),
      solvers_(
          network,
          Effort::for_reconstructions(network, *settings.reconstruction, *settings.gibbs_steps),
          filter_.window().capacity(), job, rounded),
      backpropagation_(network, job, rounded != nullptr),
      embeddings_(network, filter_.window().capacity(), job),
      initial_(static_cast<int>(network.layout().links.size()),
               std::max(network.n_visible(), network.n_hidden())),
      sparsity_gradient_(1, network.n_hidden()),
      keys_(filter_.window().capacity()),
      squared_errors_(keys_.size()) {
  const int rows = filter_.window().capacity();
  visible_ = model_visible_ = Buffer(rows, network.n_visible());
  hidden_ = data_hidden_ = model_hidden_ = Buffer(rows, network.n_hidden());
  if (network.columns().all(Unit::binary)) return;
  twinned_ = data_less_offset_ = model_less_offset_ = taught_ = visible_;
}

const Differences& ContrastiveDivergence::run(const Data& data, std::span<const Span> spans,
                                              Key key) {
  filter_.advance(data, spans, derive(key, 0));
  const int n = filter_.size();
  if (sparsity_) find_sparsity_gradient();
  const auto finish = [&](int first, int count) {
    if (sparsity_) add_sparsity_gradient(first, count);
    change_coordinates(first, count);
  };
  job_->for_blocks(n, Solver::kMostRows, [&](int first, int count, int worker) {
    contrast(first, count, derive(key, 1), solvers_[worker]);
    if (!backpropagation_.is_needed()) finish(first, count);
  });
  if (backpropagation_.is_needed()) {
    backpropagation_.run(filter_.window(), {visible_.top(n), hidden_.top(n)}, data_hidden_.top(n));
    job_->for_blocks(sparsity_ || taught_.rows() > 0 ? n : 0, Solver::kMostRows,
                     [&](int first, int count, int) { finish(first, count); });
  }
  const auto top_or = [n](const Buffer& buffer, ConstRows plain) {
    return buffer.rows() > 0 ? buffer.top(n) : plain;
  };
  differences_ = {.window = &filter_.window(),
                  .visible = visible_.top(n),
                  .hidden = hidden_.top(n),
                  .twinned_visible = (coordinates_->has_twins() ? twinned_ : visible_).top(n),
                  .data_visible = top_or(data_less_offset_, filter_.completed()),
                  .data_hidden = data_hidden_.top(n),
                  .model_visible = top_or(model_less_offset_, model_visible_.top(n)),
                  .model_hidden = model_hidden_.top(n),
                  .initial = initial_.all(),
                  .contrast = {filter_.completed(), model_visible_.top(n),
                               filter_.rbm().visible_bias, top_or(taught_, {}), model_is_mean_}};
  weigh();
  differences_.of_labels = &embeddings_.sum(differences_);
  return differences_;
}

/// The penalty pulls a unit's mean activity in the batch, q, toward the target p. It adds a
/// multiple of p - q to the gradient of the unit's input in every frame, and so moves the bias, the
/// weights and the links alike (Hinton 2010, "A practical guide to training restricted Boltzmann
/// machines"). The difference is divided by sqrt(p (1 - p)), so that a small target pulls hard
/// enough.
void ContrastiveDivergence::find_sparsity_gradient() {
  auto gradient = row_of(sparsity_gradient_.all(), 0);
  gradient = 0;
  const auto target = static_cast<float>(*sparsity_);
  float frames = 0;
  for (int i = 0; i < filter_.size(); ++i) {
    const float weight = loss_weights_->of(filter_.frame(i));
    gradient += weight * (target - row_of(filter_.hidden(), i));
    frames += weight;
  }
  gradient *= kSparsityCost / std::max(frames, 1.F) /
              static_cast<float>(std::sqrt(*sparsity_ * (1 - *sparsity_)));
}

/// After back-propagation, through which the penalty would reward units for inhibiting each other.
void ContrastiveDivergence::add_sparsity_gradient(int first, int count) {
  for (Buffer* gradient : {&data_hidden_, &hidden_}) {
    const Rows block = gradient->all().slice(first, count);
    add(block, block, sparsity_gradient_.all().repeat(0, count));
  }
}

void ContrastiveDivergence::contrast(int first, int count, Key key, Solver& solver) {
  const auto block = [&](Buffer& buffer) {
    if (job_->threads() > 1) claim_for_writing(buffer.all().slice(first, count));
    return buffer.all().slice(first, count);
  };
  for (int i = first; i < first + count; ++i) {
    keys_[i] = derive(key, filter_.frame(i).sequence, filter_.frame(i).time);
  }
  const ConstRows data = filter_.completed().slice(first, count);
  const Rows data_hidden = block(data_hidden_), model = block(model_visible_);
  const Rows model_hidden = block(model_hidden_);
  const ConstRows drive = filter_.drive();
  solver.reconstruct(filter_.rbm().slice(first, count), data, &keys_[first], data_hidden, model,
                     model_hidden, drive.rows > 0 ? drive.slice(first, count) : drive);

  const Rows visible = block(visible_);
  subtract(visible, data, model);
  ops().squared_norms(&squared_errors_[first], visible);
  if (network_->has_precisions()) scale_columns(visible, visible, network_->columns().precisions());
  subtract(block(hidden_), data_hidden, model_hidden);
}

void ContrastiveDivergence::change_coordinates(int first, int count) {
  if (taught_.rows() == 0) return;
  const auto block = [&](Buffer& buffer) { return buffer.all().slice(first, count); };
  const Rows data = block(data_less_offset_), model = block(model_less_offset_);
  coordinates_->write_offsets(filter_.window().slice(first, count),
                              filter_.rbm().visible_bias.slice(first, count), data);
  subtract(model, block(model_visible_), data);
  subtract(data, filter_.completed().slice(first, count), data);
  if (coordinates_->has_twins()) {
    coordinates_->write_twinned(block(visible_), block(hidden_), block(twinned_));
  }
  array_of(block(taught_)) = 1;
}

void ContrastiveDivergence::weigh() {
  const Layout& layout = network_->layout();
  set_zero(initial_.all());
  frames_ = squared_error_ = 0;
  for (int i = 0; i < filter_.size(); ++i) {
    const Frame& frame = filter_.frame(i);
    for (Buffer* entries :
         {&visible_, &twinned_, &data_less_offset_, &model_less_offset_, &taught_}) {
      if (frame.missing == 0 || entries->rows() == 0) continue;
      row_of(entries->all(), i) *= loss_weights_->of_entries(filter_.observed(), i);
    }
    for (int k = 0; std::cmp_less(frame.time, layout.max_lag) && k < initial_.rows(); ++k) {
      const Link& link = layout.links[k];
      if (link.is_own || std::cmp_greater_equal(frame.time, link.lag)) continue;
      row_of(initial_.all(), k).head(link.initial.cols) +=
          loss_weights_->of(frame, true) * row_of(differences_.into(link.target, &link), i);
    }
    const float weight = loss_weights_->of(frame);
    for (Buffer* whole :
         {&visible_, &twinned_, &taught_, &hidden_, &data_hidden_, &model_hidden_}) {
      if (weight != 1 && whole->rows() > 0) row_of(whole->all(), i) *= weight;
    }
    frames_ += weight;
    squared_error_ += weight * squared_errors_[i];
  }
}

}  // namespace trbm::core
