#include "learning/contrastive_divergence.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "learning/residual_basis.hpp"
#include "support/require.hpp"

namespace trbm::core {
namespace {

/// Enough chains to pay for their look-up tables, and few enough to stay in cache.
constexpr int kBlockRows = 128;

}  // namespace

ContrastiveDivergence::ContrastiveDivergence(const Network& network, BatchShape shape,
                                             const Rule& rule, int threads)
    : network_(&network),
      rule_(rule),
      filter_(network, shape),
      clamped_(network, filter_, rule.gibbs_steps, threads),
      backpropagation_(network, threads),
      data_hidden_(filter_.capacity(), network.n_hidden()),
      model_visible_(filter_.capacity(), network.n_visible()),
      model_hidden_(filter_.capacity(), network.n_hidden()),
      hidden_states_(filter_.capacity(), network.n_hidden()),
      visible_states_(filter_.capacity(), network.n_visible()),
      keys_(filter_.capacity()),
      squared_errors_(filter_.capacity()) {
  if (rule.reconstruction == Reconstruction::exact) {
    const double cost = Enumeration::cost(network);
    require(std::isfinite(cost), "an exact reconstruction needs at most ", Enumeration::kMaxBits,
            " hidden units, or as few columns that are all binary");
    for (int i = 0; i < threads; ++i) enumerations_.emplace_back(network, cost);
  }
  if (!network.layout().shape.gaussian) return;
  data_residuals_ = Buffer(filter_.capacity(), network.n_visible());
  squares_ = Buffer(filter_.capacity(), network.n_visible());
  gaussian_mask_ = gaussian_mask(network);
  variances_ = Buffer(1, network.n_visible());
  scratch_.assign(threads, Buffer(std::min(kBlockRows, filter_.capacity()), network.n_visible()));
}

void ContrastiveDivergence::run(const Data& data, std::span<const Span> spans, Key key, Job& job) {
  filter_.advance(
      data, spans,
      [&](const Gaps& gaps, int worker) {
        std::call_once(first_gap_,
                       [&] { completed_ = Buffer(filter_.capacity(), network_->n_visible()); });
        clamped_.fill(gaps, derive(key, 0), completed_.all(), worker);
      },
      job);
  const int n = filter_.size();
  if (network_->layout().shape.gaussian) {
    row_of(variances_.all(), 0) = row_of(network_->precision(), 0).inverse();
  }

  job.for_blocks(n, kBlockRows, [&](int first, int count, int worker) {
    const Block block{first, count, worker};
    for (Buffer* result :
         {&data_hidden_, &model_visible_, &model_hidden_, &data_residuals_, &squares_}) {
      if (result->rows() > 0) reclaim(block.of(result->all()));
    }
    positive_phase(block);
    negative_phase(block, derive(key, 1), job);
    subtract(block);
    if (rule_.residual_basis && !backpropagation_.is_needed()) to_residual_basis(block);
  });
  if (backpropagation_.is_needed()) {
    backpropagation_.run(filter_, spans, data_hidden_.top(n), job);
    job.for_blocks(rule_.residual_basis ? n : 0, kBlockRows, [&](int first, int count, int worker) {
      to_residual_basis({first, count, worker});
    });
  }
  if (filter_.has_missing() && !rule_.patchy_columns.empty()) {
    job.for_blocks(n, kBlockRows, [&](int first, int count, int worker) {
      leave_out_patchy({first, count, worker});
    });
  }
  differences_ = {filter_.biases(Layer::visible),
                  filter_.biases(Layer::hidden),
                  rule_.residual_basis ? std::as_const(data_residuals_).top(n) : data_visible(),
                  data_hidden_.top(n),
                  model_visible_.top(n),
                  model_hidden_.top(n),
                  squares_.top(n)};
}

ConstRows ContrastiveDivergence::data_visible() const {
  return filter_.has_missing() ? completed_.top(filter_.size()) : filter_.visible();
}

void ContrastiveDivergence::positive_phase(const Block& block) {
  if (filter_.has_missing()) {
    for (int i = block.first; i < block.first + block.count; ++i) {
      if (filter_.frame(i).missing == 0) row_of(completed_.all(), i) = row_of(filter_.visible(), i);
    }
  }
  const Rows input = block.of(model_hidden_.all());
  filter_.rbm().slice(block.first, block.count).hidden_input(block.of(data_visible()), input);
  ops().sigmoid(block.of(data_hidden_.all()), input, {});
}

void ContrastiveDivergence::negative_phase(const Block& block, Key key, Job& job) {
  for (int i = block.first; i < block.first + block.count; ++i) {
    keys_[i] = derive(key, filter_.frame(i).sequence, filter_.frame(i).time);
  }
  const ConditionalRbm rbm = filter_.rbm().slice(block.first, block.count);
  if (rule_.reconstruction == Reconstruction::exact) {
    const Rows visible = block.of(model_visible_.all());
    for (int i = 0; i < block.count; ++i) {
      enumerations_[block.worker].solve(rbm, i);
      enumerations_[block.worker].draw(keys_[block.first + i], visible.row(i), nullptr);
      job.poll();
    }
    return rbm.hidden_probabilities(visible, block.of(model_hidden_.all()));
  }
  Chains chains{block.of(model_visible_.all()),
                block.of(model_hidden_.all()),
                block.of(hidden_states_.top(filter_.size())),
                block.of(visible_states_.top(filter_.size())),
                &keys_[block.first],
                filter_.size() >= kernels::kRowsToTabulate};
  for (int step = 0; step < rule_.gibbs_steps; ++step) {
    rbm.sweep(chains, {.sample_visible = rule_.reconstruction == Reconstruction::sampled,
                       .keep_visible = step + 1 == rule_.gibbs_steps});
    job.poll();
  }
  ops().sigmoid(chains.hidden_input, chains.hidden_input, {});
}

void ContrastiveDivergence::subtract(const Block& block) {
  const ConstRows data = block.of(data_visible());
  const Rows visible = block.of(filter_.biases(Layer::visible));
  const Rows hidden = block.of(filter_.biases(Layer::hidden));
  if (network_->layout().shape.gaussian) {
    subtract_gaussian(block, data);
  } else {
    ops().mix(visible, 1, data, -1, block.of(model_visible_.all()));
    ops().squared_norms(&squared_errors_[block.first], visible);
  }
  ops().mix(hidden, 1, block.of(data_hidden_.all()), -1, block.of(model_hidden_.all()));
  for (int i = 0; i < block.count; ++i) {
    if (!is_empty(block.first + i)) continue;
    row_of(visible, i).setZero();
    row_of(hidden, i).setZero();
  }
}

void ContrastiveDivergence::subtract_gaussian(const Block& block, ConstRows data) {
  const kernels::Kernels& op = ops();
  const Rows bias = block.of(filter_.biases(Layer::visible));
  const Rows model = block.of(model_visible_.all());
  const Rows residuals = block.of(data_residuals_.all());
  const Rows squares = block.of(squares_.all());
  const Rows model_residuals = scratch_[block.worker].top(block.count);

  op.multiply(bias, bias, gaussian_mask_.all().repeat(0, block.count));
  op.mix(residuals, 1, data, -1, bias);
  op.mix(model_residuals, 1, model, -1, bias);
  const Rows difference = bias;
  op.mix(difference, 1, data, -1, model);
  op.squared_norms(&squared_errors_[block.first], difference);
  op.mix(squares, 1, residuals, 1, model_residuals);
  op.multiply(squares, squares, difference);
  if (rule_.reconstruction == Reconstruction::mean) {
    // A mean lacks the spread of the samples that it stands for.
    op.mix(squares, 1, squares, -1, variances_.all().repeat(0, block.count));
  }
  op.multiply(difference, difference, network_->precision().repeat(0, block.count));
  if (rule_.residual_basis) copy(model, model_residuals);
}

/// A change of a_t also moves the hiddens' input: dv -= dh W' / s.
void ContrastiveDivergence::to_residual_basis(const Block& block) {
  const Rows visible = block.of(filter_.biases(Layer::visible));
  const Rows through_hidden = scratch_[block.worker].top(block.count);
  ops().product(through_hidden, {}, block.of(filter_.biases(Layer::hidden)), network_->down());
  ops().multiply(through_hidden, through_hidden, gaussian_mask_.all().repeat(0, block.count));
  ops().multiply(through_hidden, through_hidden, network_->precision().repeat(0, block.count));
  ops().mix(visible, 1, visible, -1, through_hidden);
}

void ContrastiveDivergence::leave_out_patchy(const Block& block) {
  const ConstRows observed = block.of(filter_.observed());
  for (const Rows statistics : {filter_.biases(Layer::visible), completed_.all(),
                                data_residuals_.all(), model_visible_.all(), squares_.all()}) {
    for (int i = 0; i < block.count; ++i) {
      for (const auto& [column, presence] : rule_.patchy_columns) {
        if (std::isnan(observed.row(i)[column])) statistics.row(block.first + i)[column] = 0;
      }
    }
  }
}

}  // namespace trbm::core
