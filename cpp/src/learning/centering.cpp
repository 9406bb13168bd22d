#include "learning/centering.hpp"

#include <algorithm>

namespace trbm::core {
namespace {

constexpr int kPartColumns = 128;
constexpr float kLeastWeightOfABatch = 0.02F;

}  // namespace

Eigen::Index Centering::size_for(const Shape& shape) {
  return Eigen::Index{stride_for(shape.n_visible)} + stride_for(shape.n_hidden) +
         stride_for(shape.n_inputs);
}

Centering::Centering(Network& network, Eigen::VectorXf& means)
    : network_(&network), means_(&means) {
  const Shape& shape = network.layout().shape;
  const Eigen::Index size = size_for(shape);
  if (means.size() == 0) means.setZero(size);
  sums_.setZero(2 * size + 1);
  before_ = after_ = Buffer(1, static_cast<int>(size));
  for (const Layer layer : {Layer::hidden, Layer::visible, Layer::inputs}) {
    for (int first = 0; first < shape.size_of(layer); first += kPartColumns) {
      parts_.push_back({layer, first, std::min(kPartColumns, shape.size_of(layer) - first)});
    }
  }
}

Rows Centering::row_for(Layer layer, float* flat) const {
  const Shape& shape = network_->layout().shape;
  if (layer != Layer::visible) flat += stride_for(shape.n_visible);
  if (layer == Layer::inputs) flat += stride_for(shape.n_hidden);
  return {flat, stride_for(shape.size_of(layer)), 1, shape.size_of(layer)};
}

void Centering::enter(const ContrastiveDivergence* batch, std::int64_t update, const Team& team,
                      Job& job) {
  const Eigen::Index size = means_->size();
  sums_.setZero();
  if (batch != nullptr) {
    job.parallel_for_whole(parts_.size(), [&](std::size_t i, int) { add_up(*batch, parts_[i]); });
    sums_[2 * size] = static_cast<float>(batch->filter().size());
  }
  team.sum(sums_.data(), sums_.size());
  const float weight = std::max(kLeastWeightOfABatch, 1 / static_cast<float>(update));
  *means_ += weight * (sums_.head(size) / sums_[2 * size] - *means_);
  job.parallel_for_whole(parts_.size(), [&](std::size_t i, int) {
    const Part& part = parts_[i];
    if (part.layer != Layer::inputs) input_at_means(part, row_for(part.layer, before_.all().data));
  });
}

void Centering::add_up(const ContrastiveDivergence& batch, const Part& part) {
  const auto add = [&](float* flat, ConstRows rows) {
    ops().add_rows(row_for(part.layer, flat).data + part.first,
                   rows.columns(part.first, part.count));
  };
  add(sums_.data(), batch.filter().lagged(part.layer, 0));
  if (part.layer == Layer::inputs) return;
  add(sums_.data() + means_->size(), batch.differences().of(part.layer));
}

/// What the part's units get from all matrices when every source is at its mean.
void Centering::input_at_means(const Part& part, Rows out) const {
  out = out.columns(part.first, part.count);
  const auto add = [&](ConstRows base, Layer source, ConstRows matrix) {
    ops().product(out, base, row_for(source, means_->data()),
                  matrix.columns(part.first, part.count));
  };
  if (part.layer == Layer::hidden) {
    add({}, Layer::visible, network_->up());
  } else {
    add({}, Layer::hidden, network_->down());
  }
  for (const Link& link : network_->layout().links) {
    if (link.target == part.layer) add(out, link.source, (*network_)[link.matrix]);
  }
}

void Centering::centre(const Region& region, Rows sum) {
  if (region.slot->is_vector) return;
  const auto subtract_outer_product = [&](ConstRows left, ConstRows right) {
    for (int i = 0; i < region.rows; ++i) {
      ops().mix(sum.slice(i, 1), 1, sum.slice(i, 1), -left.data[region.row + i],
                right.columns(region.col, region.cols));
    }
  };
  float* differences = sums_.data() + means_->size();
  const Layer source = region.link != nullptr ? region.link->source : Layer::visible;
  subtract_outer_product(row_for(source, means_->data()), row_for(region.target, differences));
  if (region.link != nullptr) return;
  subtract_outer_product(row_for(Layer::visible, differences),
                         row_for(Layer::hidden, means_->data()));
}

void Centering::leave(Job& job) {
  job.parallel_for_whole(parts_.size(), [&](std::size_t i, int) {
    const Part& part = parts_[i];
    if (part.layer == Layer::inputs) return;
    const Layout& layout = network_->layout();
    const Slot& bias = part.layer == Layer::hidden ? layout.hidden_bias : layout.visible_bias;
    const Rows after = row_for(part.layer, after_.all().data);
    input_at_means(part, after);
    const auto own = [&](Rows row) { return row_of(row.columns(part.first, part.count), 0); };
    own(bias.in(network_->values())) += own(row_for(part.layer, before_.all().data)) - own(after);
  });
}

}  // namespace trbm::core
