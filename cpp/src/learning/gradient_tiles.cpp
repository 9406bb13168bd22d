#include "learning/gradient_tiles.hpp"

#include <algorithm>
#include <utility>

namespace trbm::core {
namespace {

constexpr int kTileRows = 128, kTileColumns = 1024, kFramesAtOnce = 256;

/// Calls `f(first, count)` for even parts of `total` that start at multiples of the padding.
template <class F>
void for_parts(int total, int most, const F& f) {
  const int parts = (total + most - 1) / most;
  const int size =
      ((total + parts - 1) / parts + kernels::kPad - 1) / kernels::kPad * kernels::kPad;
  for (int first = 0; first < total; first += size) f(first, std::min(size, total - first));
}

Rows cleared(Buffer& buffer, int rows, int cols) {
  const Rows view{buffer.all().data, stride_for(cols), rows, cols};
  std::fill_n(view.data, rows * view.stride, 0.F);
  return view;
}

/// sum += source' · target, over the frames that count.
void add_outer_products(Rows sum, ConstRows source, ConstRows target,
                        const ContrastiveDivergence& batch, Buffer& transposed) {
  for (int first = 0; first < source.rows; first += kFramesAtOnce) {
    const int count = std::min(kFramesAtOnce, source.rows - first);
    const Rows by_unit = transposed.top(source.cols).columns(0, count);
    ops().transpose(by_unit, source.slice(first, count));
    for (int frame = 0; frame < count; ++frame) {
      if (batch.counts(first + frame)) continue;
      for (int unit = 0; unit < by_unit.rows; ++unit) by_unit.row(unit)[frame] = 0;
    }
    ops().product(sum, sum, by_unit, target.slice(first, count));
  }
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
  const int height = std::clamp(source_rows / (6 * threads) / kernels::kPad * kernels::kPad,
                                kernels::kPad, kTileRows);

  for_parts(layout.weights.rows, height, [&](int row, int rows) {
    Tile& tile = tiles_.emplace_back();
    if (layout.shape.gaussian) {
      tile.push_back({&layout.log_variance, nullptr, Layer::visible, 0, 1, row, rows});
    }
    tile.push_back({&layout.weights, nullptr, Layer::hidden, row, rows, 0, layout.weights.cols});
  });
  const auto add_tiles = [&](const Slot& slot, const Link* link, Layer target) {
    if (slot.rows == 0) return;
    for_parts(slot.rows, height, [&](int row, int rows) {
      for_parts(slot.cols, kTileColumns, [&](int col, int cols) {
        tiles_.push_back({{&slot, link, target, row, rows, col, cols}});
      });
    });
  };
  // Dense sources first and vectors last, so that the threads finish together.
  for (auto link = layout.links.rbegin(); link != layout.links.rend(); ++link) {
    add_tiles(link->matrix, &*link, link->target);
  }
  add_tiles(layout.hidden_bias, nullptr, Layer::hidden);
  add_tiles(layout.visible_bias, nullptr, Layer::visible);
  for (const Link& link : layout.links) add_tiles(link.initial, &link, link.target);

  const int widest = std::max(kTileColumns, network.n_hidden());
  scratch_.assign(threads, {Buffer(height, widest + kernels::kPad), Buffer(height, kFramesAtOnce),
                            Buffer(1, kTileColumns)});
}

void GradientTiles::sum(const ContrastiveDivergence& batch, Sink sink, Job& job) {
  job.parallel_for_whole(tiles_.size(), [&](std::size_t i, int worker) {
    const Region& last = tiles_[i].back();
    if (last.slot->is_vector) return sum_vector(last, batch, sink, scratch_[worker]);
    if (last.link != nullptr) return sum_link(last, batch, sink, scratch_[worker]);
    sum_weights(tiles_[i], batch, sink, scratch_[worker]);
  });
}

void GradientTiles::replay(Eigen::VectorXf& gradient, Sink sink, Job& job) const {
  job.parallel_for_whole(tiles_.size(), [&](std::size_t i, int) {
    for (const Region& region : tiles_[i]) sink(region, region.in(gradient));
  });
}

void GradientTiles::sum_link(const Region& region, const ContrastiveDivergence& batch, Sink sink,
                             Scratch& scratch) const {
  const Rows sum = cleared(scratch.sum, region.rows, region.cols);
  const ConstRows source = batch.filter().lagged(region.link->source, region.link->lag);
  add_outer_products(sum, source.columns(region.row, region.rows),
                     batch.differences().of(region.target).columns(region.col, region.cols), batch,
                     scratch.transposed);
  sink(region, sum);
}

void GradientTiles::sum_weights(const Tile& tile, const ContrastiveDivergence& batch, Sink sink,
                                Scratch& scratch) const {
  const Region& region = tile.back();
  const Differences& d = batch.differences();
  const Rows sum = cleared(scratch.sum, region.rows, region.cols);
  add_outer_products(sum, d.model_visible.columns(region.row, region.rows), d.model_hidden, batch,
                     scratch.transposed);
  ops().mix(sum, -1, sum, 0, sum);
  add_outer_products(sum, d.data_visible.columns(region.row, region.rows), d.data_hidden, batch,
                     scratch.transposed);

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
