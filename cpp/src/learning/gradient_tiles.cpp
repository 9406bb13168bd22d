#include "learning/gradient_tiles.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace trbm::core {
namespace {

constexpr int kTileRows = 128, kTileColumns = 1024, kTileLinks = 4;
constexpr int kFewestDenseUnits = 32;

/// Calls `f(first, count)` for even parts of `total` that start at multiples of the padding.
template <class F>
void for_parts(int total, int most, const F& f) {
  const std::int64_t blocks = (total + kernels::kPad - 1) / kernels::kPad;
  const int parts = (total + most - 1) / most;
  const auto start = [&](int part) {
    return std::min(total, static_cast<int>((part * blocks + parts - 1) / parts) * kernels::kPad);
  };
  for (int part = 0; part < parts; ++part) f(start(part), start(part + 1) - start(part));
}

int whole_blocks(int rows) { return std::max(1, rows / kernels::kPad) * kernels::kPad; }

/// The last few links, if they are of one kind at lags that fall by one; or else the last.
std::span<const Link> last_run(std::span<const Link> links) {
  std::size_t n = 1;
  for (; n < std::min<std::size_t>(kTileLinks, links.size()); ++n) {
    const Link& link = links[links.size() - 1 - n];
    if (link.source != links.back().source || link.target != links.back().target ||
        link.lag != links.back().lag + static_cast<int>(n)) {
      break;
    }
  }
  return links.last(n);
}

/// Whether a run of `links` has no zeros to skip, and is large enough to gain by sharing products.
bool shares_products(const Network& network, Layer source, std::size_t links) {
  const bool dense = source == Layer::hidden ||
                     (source == Layer::visible && !network.visible_columns().any_binary());
  return dense && links > 1 && network.layout().shape.size_of(source) >= kFewestDenseUnits;
}

Rows cleared(Buffer& buffer, int rows, int cols) {
  const Rows view = buffer.reshaped(rows, cols);
  std::fill_n(view.data, rows * view.stride, 0.F);
  return view;
}

/// Adds up the rows for which `wanted(frame)` holds, a run at a time.
template <class F>
void add_rows_if(float* sum, ConstRows rows, const F& wanted) {
  for (int first = 0, end = 0; first < rows.rows; first = end + 1) {
    end = first;
    while (end < rows.rows && wanted(end)) ++end;
    if (end > first) ops().add_rows(sum, rows.slice(first, end - first));
  }
}

}  // namespace

GradientTiles::GradientTiles(const Network& network, int threads) : network_(&network) {
  const Layout& layout = network.layout();
  // Tall tiles read the differences less often; more threads need more tiles.
  int source_rows = layout.weights.rows;
  for (const Link& link : layout.links)
    source_rows = std::min(kMaxUnits, source_rows + link.matrix.rows);
  const int height = std::min(whole_blocks(source_rows / (6 * threads)), kTileRows);

  for_parts(layout.weights.rows, height, [&](int row, int rows) {
    Tile& tile = tiles_.emplace_back();
    if (layout.shape.gaussian) {
      tile.push_back({&layout.log_variance, nullptr, Layer::visible, 0, 1, row, rows});
    }
    tile.push_back({&layout.weights, nullptr, Layer::hidden, row, rows, 0, layout.weights.cols});
  });
  // Dense sources first and vectors last, so that the threads finish together.
  for (std::span<const Link> links = layout.links; !links.empty();) {
    const std::span<const Link> run = last_run(links);
    add_link_tiles(run, height);
    links = links.first(links.size() - run.size());
  }
  const auto add_vector = [&](const Slot& slot, const Link* link, Layer target) {
    if (slot.rows == 0) return;
    for_parts(slot.cols, kTileColumns, [&](int col, int cols) {
      tiles_.push_back({{&slot, link, target, 0, 1, col, cols}});
    });
  };
  add_vector(layout.hidden_bias, nullptr, Layer::hidden);
  add_vector(layout.visible_bias, nullptr, Layer::visible);
  for (const Link& link : layout.links) add_vector(link.initial, &link, link.target);

  int rows = 0, cols = 0, dense_units = 0, dense_cols = 0;
  for (const Tile& tile : tiles_) {
    const Region& last = tile.back();
    rows = std::max(rows, last.rows * (last.link != nullptr ? static_cast<int>(tile.size()) : 1));
    cols = std::max(cols, last.cols);
    if (last.link == nullptr || !shares_products(network, last.link->source, tile.size())) continue;
    dense_units = std::max(dense_units, last.rows);
    dense_cols = std::max(dense_cols, last.cols);
  }
  for (int worker = 0; worker < threads; ++worker) {
    scratch_.push_back({Buffer(rows, cols), Buffer(1, kTileColumns),
                        OuterProducts(rows, dense_units, dense_cols)});
  }
}

void GradientTiles::add_link_tiles(std::span<const Link> links, int height) {
  const Link& any = links.front();
  // Shared products take one link's rows at a time.
  if (!shares_products(*network_, any.source, links.size())) {
    height = whole_blocks(height / static_cast<int>(links.size()));
  }
  for_parts(any.matrix.rows, height, [&](int row, int rows) {
    for_parts(any.matrix.cols, kTileColumns, [&](int col, int cols) {
      Tile& tile = tiles_.emplace_back();
      for (const Link& link : links) {
        tile.push_back({&link.matrix, &link, link.target, row, rows, col, cols});
      }
    });
  });
}

void GradientTiles::sum(const ContrastiveDivergence& batch, Sink sink, Job& job) {
  job.parallel_for_whole(tiles_.size(), [&](std::size_t i, int worker) {
    const Region& last = tiles_[i].back();
    if (last.slot->is_vector) return sum_vector(last, batch, sink, scratch_[worker]);
    if (last.link != nullptr) return sum_links(tiles_[i], batch, sink, scratch_[worker]);
    sum_weights(tiles_[i], batch, sink, scratch_[worker]);
  });
}

void GradientTiles::replay(Eigen::VectorXf& gradient, Sink sink, Job& job) const {
  job.parallel_for_whole(tiles_.size(), [&](std::size_t i, int) {
    for (const Region& region : tiles_[i]) sink(region, region.in(gradient));
  });
}

void GradientTiles::sum_links(const Tile& tile, const ContrastiveDivergence& batch, Sink sink,
                              Scratch& scratch) const {
  const Region& any = tile.front();
  const auto n = static_cast<int>(tile.size());
  std::array<ConstRows, kTileLinks> lagged;
  for (int i = 0; i < n; ++i) {
    lagged[i] =
        batch.filter().lagged(any.link->source, tile[i].link->lag).columns(any.row, any.rows);
  }
  const std::span<const ConstRows> sources(lagged.data(), n);
  const ConstRows target = batch.differences().of(any.target).columns(any.col, any.cols);
  const Rows sum = cleared(scratch.sum, n * any.rows, any.cols);
  if (shares_products(*network_, any.link->source, n)) {
    scratch.products.add_dense_lags(sum, sources, target, batch);
  } else {
    scratch.products.add(sum, sources, target, batch);
  }
  for (int i = 0; i < n; ++i) sink(tile[i], OuterProducts::part(sum, i, n));
}

void GradientTiles::sum_weights(const Tile& tile, const ContrastiveDivergence& batch, Sink sink,
                                Scratch& scratch) const {
  const Region& region = tile.back();
  const Differences& d = batch.differences();
  const Rows sum = cleared(scratch.sum, region.rows, region.cols);
  const auto add = [&](ConstRows visible, ConstRows hidden) {
    scratch.products.add(sum, std::array{visible.columns(region.row, region.rows)}, hidden, batch);
  };
  add(d.model_visible, d.model_hidden);
  ops().mix(sum, -1, sum, 0, sum);
  add(d.data_visible, d.data_hidden);

  if (network_->layout().shape.gaussian) {
    const Rows variance = cleared(scratch.vector, 1, region.rows);
    add_rows_if(variance.data, d.squares.columns(region.row, region.rows),
                [&](int frame) { return batch.counts(frame); });
    const ConstRows weights = region.in(network_->values());
    for (int i = 0; i < region.rows; ++i) {
      const float precision = network_->precision().data[region.row + i];
      row_of(sum, i) *= precision;
      // The sum over frames of (z / s) * (h W') is that over hidden units of W * dW.
      const float through_hidden = (row_of(weights, i) * row_of(sum, i)).sum();
      variance.data[i] = network_->visible_columns().is_gaussian(region.row + i)
                             ? variance.data[i] * precision / 2 - through_hidden
                             : 0;
    }
    sink(tile.front(), variance);
  }
  sink(region, sum);
}

void GradientTiles::sum_vector(const Region& region, const ContrastiveDivergence& batch, Sink sink,
                               Scratch& scratch) const {
  const Rows sum = cleared(scratch.vector, 1, region.cols);
  add_rows_if(sum.data, batch.differences().of(region.target).columns(region.col, region.cols),
              [&](int frame) {
                if (region.link == nullptr) return batch.counts(frame);
                return std::cmp_less(batch.filter().frame(frame).time, region.link->lag);
              });
  sink(region, sum);
}

}  // namespace trbm::core
