#include "learning/update/embedding_gradient.hpp"

namespace trbm::core {
namespace {

constexpr int kFramesPerTask = 64;

}  // namespace

EmbeddingGradient::EmbeddingGradient(const Network& network, int capacity, Job& job)
    : network_(&network), job_(&job) {
  if (network.columns().embeddings().empty()) return;
  gradient_.setZero(network.layout().size);
  fields_ = Buffer(capacity, network.n_visible());
  found_.resize(capacity);
}

const Eigen::VectorXf& EmbeddingGradient::sum(const Differences& batch) {
  for (const Labels& labels : network_->columns().embeddings()) {
    if (pulls_.cols() != labels.width()) {
      pulls_ = Buffer(fields_.rows(), labels.width());
      visible_slopes_ = Buffer(network_->n_visible(), labels.width());
      hidden_slopes_ = Buffer(network_->n_hidden(), labels.width());
    }
    set_zero(labels.embedding_slot().in(gradient_));
    set_zero(labels.base_slot().in(gradient_));
    add_own_frames(labels, batch, true);
    add_own_frames(labels, batch, false);
    for (int age = 1; age <= network_->layout().reach[Side::visible]; ++age) {
      add_later_frames(labels, batch, age);
    }
  }
  return gradient_;
}

/// The gradient of a frame's log-weight by its label's vector is a_t + h W'.
void EmbeddingGradient::add_own_frames(const Labels& labels, const Differences& batch,
                                       bool of_data) {
  const Contrast& contrast = batch.contrast;
  const ConstRows frames = of_data ? contrast.data : contrast.model;
  const ConstRows hidden = of_data ? batch.data_hidden : batch.model_hidden;
  job_->for_blocks(frames.rows, kFramesPerTask, [&](int first, int count, int) {
    ops().product(fields_.all().slice(first, count), contrast.bias.slice(first, count),
                  hidden.slice(first, count), network_->down());
    for (int t = first; t < first + count; ++t) {
      row_of(pulls_.all(), t) = row_of(fields_.all(), t).segment(labels.first(), labels.width());
      found_[t] =
          contrast.loss_weights.row(t)[labels.first()] > 0 ? labels.find(frames.row(t)) : -1;
    }
  });
  const float sign = of_data ? 1 : -1;
  scatter(labels, frames.rows, sign);
  for (int t = 0; t < frames.rows; ++t) {
    if (found_[t] >= 0) labels.base_slot().in(gradient_).data[found_[t]] += sign;
  }
}

/// Frames from before the window hold the vectors of an earlier update, and missing ones a mean.
/// Neither is found, so back-propagation is cut there.
void EmbeddingGradient::add_later_frames(const Labels& labels, const Differences& batch, int age) {
  const int n_visible = network_->n_visible(), n_hidden = network_->n_hidden();
  Eigen::VectorXd slopes(n_visible + n_hidden);
  bool any = false;
  for (int u = 0; u < labels.width(); ++u) {
    slopes.setZero();
    add_slopes(*network_, Side::visible, labels.first() + u, age, slopes);
    any |= !slopes.isZero(0);
    array_of(visible_slopes_.all()).col(u) = slopes.head(n_visible).cast<float>();
    array_of(hidden_slopes_.all()).col(u) = slopes.tail(n_hidden).cast<float>();
  }
  if (!any) return;
  const ConstRows past = batch.window->all().lagged(Side::visible, age);
  job_->for_blocks(past.rows, kFramesPerTask, [&](int first, int count, int) {
    const Rows pulls = pulls_.all().slice(first, count);
    ops().product(pulls, {}, batch.visible.slice(first, count), visible_slopes_.all());
    ops().product(pulls, pulls, batch.hidden.slice(first, count), hidden_slopes_.all());
    for (int t = first; t < first + count; ++t) {
      const bool exists = std::cmp_greater_equal(batch.window->frame(t).time, age);
      found_[t] = exists ? labels.find(past.row(t)) : -1;
    }
  });
  scatter(labels, past.rows, 1);
}

void EmbeddingGradient::scatter(const Labels& labels, int frames, float sign) {
  const Rows sum = labels.embedding_slot().in(gradient_);
  for (int t = 0; t < frames; ++t) {
    if (found_[t] >= 0) row_of(sum, found_[t]) += sign * row_of(pulls_.all(), t);
  }
}

}  // namespace trbm::core
