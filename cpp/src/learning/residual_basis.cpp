#include "learning/residual_basis.hpp"

#include <algorithm>

namespace trbm::core {
namespace {

constexpr int kProjectedRows = 32;

}  // namespace

Buffer gaussian_mask(const Network& network) {
  Buffer mask(1, network.n_visible());
  for (int i = 0; i < network.n_visible(); ++i) {
    mask.all().data[i] = network.visible_columns().is_gaussian(i) ? 1 : 0;
  }
  return mask;
}

ResidualBasis::ResidualBasis(Network& network, int threads) : network_(&network) {
  const Layout& layout = network.layout();
  if (!layout.shape.gaussian) return;
  const auto pair = [&](const Slot& into_visible, const Slot& into_hidden) {
    for (int first = 0; first < into_visible.rows; first += kProjectedRows) {
      const int count = std::min(kProjectedRows, into_visible.rows - first);
      twins_.emplace_back(into_visible.in(network.values()).slice(first, count),
                          into_hidden.in(network.values()).slice(first, count));
    }
  };
  pair(layout.visible_bias, layout.hidden_bias);
  for (const Link& link : layout.links) {
    if (link.target != Layer::visible) continue;
    const auto twin = std::ranges::find_if(layout.links, [&](const Link& other) {
      return other.target == Layer::hidden && other.source == link.source && other.lag == link.lag;
    });
    if (twin == layout.links.end()) {
      twins_.clear();
      return;
    }
    pair(link.matrix, twin->matrix);
    pair(link.initial, twin->initial);
  }
  mask_ = signed_mask_ = gaussian_mask(network);
  scratch_.assign(threads, Buffer(kProjectedRows, network.n_visible()));
}

void ResidualBasis::shift(float sign, Job& job) {
  if (!applies()) return;
  row_of(signed_mask_.all(), 0) = sign * row_of(mask_.all(), 0);
  job.parallel_for_whole(twins_.size(), [&](std::size_t i, int worker) {
    const auto& [into_visible, into_hidden] = twins_[i];
    const Rows contribution = scratch_[worker].top(into_visible.rows);
    ops().multiply(contribution, into_visible, signed_mask_.all().repeat(0, into_visible.rows));
    ops().product(into_hidden, into_hidden, contribution, network_->up());
  });
}

}  // namespace trbm::core
