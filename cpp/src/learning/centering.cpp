#include "learning/centering.hpp"

#include <algorithm>
#include <utility>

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
  for (const Layer layer : {Layer::hidden, Layer::visible, Layer::inputs}) {
    for (int first = 0; first < shape.size_of(layer); first += kPartColumns) {
      parts_.push_back({layer, first, std::min(kPartColumns, shape.size_of(layer) - first)});
    }
  }
  for (const Link& link : network.layout().links) {
    terms_.push_back({link.source, link.target, &link});
  }
  terms_.push_back({Layer::visible, Layer::hidden, nullptr});
  terms_.push_back({Layer::hidden, Layer::visible, nullptr});

  const auto terms = static_cast<int>(terms_.size()), size = static_cast<int>(size_for(shape));
  if (means.size() == 0) means.setZero(size);
  sums_ = Buffer(terms + 1, size);
  before_ = after_ = Buffer(terms, size);
}

Rows Centering::columns_of(Layer layer, float* row) const {
  const Shape& shape = network_->layout().shape;
  if (layer != Layer::visible) row += stride_for(shape.n_visible);
  if (layer == Layer::inputs) row += stride_for(shape.n_hidden);
  return {row, stride_for(shape.size_of(layer)), 1, shape.size_of(layer)};
}

void Centering::enter(const ContrastiveDivergence* batch, std::int64_t update, const Team& team,
                      Job& job) {
  const Rows sums = sums_.all();
  set_zero(sums);
  if (batch != nullptr) {
    job.parallel_for_whole(parts_.size(), [&](std::size_t i, int) { add_up(*batch, parts_[i]); });
  }
  team.sum(sums.data, sums.rows * sums.stride);
  const auto frames = static_cast<float>(team.sum(batch != nullptr ? batch->filter().size() : 0));
  const float weight = std::max(kLeastWeightOfABatch, 1 / static_cast<float>(update));
  means_->array() += weight * (row_of(sums, 0) / frames - means_->array());
  job.parallel_for_whole(parts_.size(), [&](std::size_t i, int) {
    for (std::size_t term = 0; term < terms_.size(); ++term) {
      if (terms_[term].target == parts_[i].layer) input_at_means(term, parts_[i], before_);
    }
  });
}

void Centering::add_up(const ContrastiveDivergence& batch, const Part& part) {
  const Filter& filter = batch.filter();
  ops().add_rows(columns_of(part, sums_.all().data).data,
                 filter.lagged(part.layer, 0).columns(part.first, part.count));
  if (part.layer == Layer::inputs) return;
  const ConstRows each = batch.differences().of(part.layer).columns(part.first, part.count);
  const Rows all =
      columns_of(part, differences(terms_.size() - (part.layer == Layer::hidden ? 2 : 1)));
  ops().add_rows(all.data, each);
  for (std::size_t term = 0; terms_[term].link != nullptr; ++term) {
    if (terms_[term].target != part.layer) continue;
    const Rows own = columns_of(part, differences(term));
    copy(own, all);
    for (int i = 0; i < filter.size(); ++i) {
      if (std::cmp_less(filter.frame(i).time, terms_[term].link->lag)) {
        ops().mix(own, 1, own, -1, each.slice(i, 1));
      }
    }
  }
}

Rows Centering::input_at_means(std::size_t term, const Part& part, Buffer& out) const {
  const auto& [source, target, link] = terms_[term];
  ConstRows matrix = target == Layer::hidden ? network_->up() : network_->down();
  if (link != nullptr) matrix = (*network_)[link->matrix];
  const Rows input = columns_of(part, out.all().row(static_cast<int>(term)));
  ops().product(input, {}, columns_of(source, means_->data()),
                matrix.columns(part.first, part.count));
  return input;
}

void Centering::centre(const Region& region, Rows sum) {
  if (region.slot->is_vector) return;
  const auto subtract_outer_product = [&](ConstRows left, ConstRows right) {
    for (int i = 0; i < region.rows; ++i) {
      ops().mix(sum.slice(i, 1), 1, sum.slice(i, 1), -left.data[region.row + i],
                right.columns(region.col, region.cols));
    }
  };
  const std::size_t term = std::ranges::find(terms_, region.link, &Term::link) - terms_.begin();
  subtract_outer_product(columns_of(terms_[term].source, means_->data()),
                         columns_of(region.target, differences(term)));
  if (region.link != nullptr) return;
  subtract_outer_product(columns_of(Layer::visible, differences(term + 1)),
                         columns_of(Layer::hidden, means_->data()));
}

void Centering::leave(Job& job) {
  job.parallel_for_whole(parts_.size(), [&](std::size_t i, int) { shift_biases(parts_[i]); });
}

void Centering::shift_biases(const Part& part) {
  const Layout& layout = network_->layout();
  const auto own = [&](const Slot& vector) {
    return row_of(vector.in(network_->values()).columns(part.first, part.count), 0);
  };
  for (std::size_t term = 0; term < terms_.size(); ++term) {
    if (terms_[term].target != part.layer) continue;
    auto growth = row_of(input_at_means(term, part, after_), 0);
    growth -= row_of(columns_of(part, before_.all().row(static_cast<int>(term))), 0);
    own(part.layer == Layer::hidden ? layout.hidden_bias : layout.visible_bias) -= growth;
    // The first frames read `initial` in place of the matrix, so their bias must not shift.
    const Link* link = terms_[term].link;
    if (link != nullptr && link->initial.rows > 0) own(link->initial) += growth;
  }
}

}  // namespace trbm::core
