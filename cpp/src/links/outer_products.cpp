#include "links/outer_products.hpp"

#include <algorithm>

namespace trbm::core {
namespace {

constexpr int kFramesAtOnce = 256;

}  // namespace

void OuterProducts::FrameList::clear() {
  in_target.clear();
  in_source.clear();
}

ConstRows OuterProducts::FrameList::of_source(ConstRows source, int later) const {
  return {source.data + later * source.stride, source.stride, size(), source.cols,
          in_source.data()};
}

ConstRows OuterProducts::FrameList::of_target(ConstRows target, int later) const {
  return target.slice(later, target.rows - later).select(in_target.data(), size());
}

OuterProducts::OuterProducts(int rows, int dense_units, int dense_cols)
    : by_unit_(rows, kFramesAtOnce),
      source_terms_(kFramesAtOnce, dense_units),
      target_terms_(kFramesAtOnce, dense_cols),
      shared_(dense_units, dense_cols) {
  for (FrameList* frames : {&singles_, &runs_}) {
    frames->in_target.reserve(kFramesAtOnce);
    frames->in_source.reserve(kFramesAtOnce);
  }
}

void OuterProducts::add(Rows sum, Sources sources, ConstRows target) {
  const auto n = static_cast<int>(sources.size());
  for (int first = 0; first < target.rows; first += kFramesAtOnce) {
    const int count = std::min(kFramesAtOnce, target.rows - first);
    const Rows by_unit = by_unit_.top(sum.rows).columns(0, count);
    for (int i = 0; i < n; ++i)
      ops().transpose(part(by_unit, i, n), sources[i].slice(first, count));
    ops().product(sum, sum, by_unit, target.slice(first, count));
  }
}

void OuterProducts::add_dense_lags(Rows sum, Sources sources, ConstRows target) {
  const auto n = static_cast<int>(sources.size());
  const int* lane_rows = sources.front().index;
  const auto starts_run = [&](int frame) {
    return frame + n <= target.rows && lane_rows[frame + n - 1] == lane_rows[frame] + n - 1;
  };
  for (int frame = 0; frame < target.rows; ++frame) {
    FrameList& frames = starts_run(frame) ? runs_ : singles_;
    frames.in_target.push_back(frame);
    frames.in_source.push_back(lane_rows[frame]);
    if (&frames == &runs_) frame += n - 1;
    if (runs_.size() == kFramesAtOnce) add_runs(sum, sources, target);
    if (singles_.size() == kFramesAtOnce) add_singles(sum, sources, target);
  }
  if (runs_.size() > 0) add_runs(sum, sources, target);
  if (singles_.size() > 0) add_singles(sum, sources, target);
}

void OuterProducts::add_singles(Rows sum, Sources sources, ConstRows target) {
  const auto n = static_cast<int>(sources.size());
  const Rows by_unit = by_unit_.top(sum.rows).columns(0, singles_.size());
  for (int i = 0; i < n; ++i) ops().transpose(part(by_unit, i, n), singles_.of_source(sources[i]));
  const Rows packed = target_terms_.reshaped(singles_.size(), target.cols);
  copy(packed, singles_.of_target(target));
  ops().product(sum, sum, by_unit, packed);
  singles_.clear();
}

/// In a run, source i at frame j is source j at frame i; call it x_ij. Then the sum for source i is
///
///     Σ_j x_ij' d_j  =  (Σ_j x_ij)' d_i  +  Σ_(j ≠ i) x_ij' (d_j - d_i),
///
/// and i and j share each of the last terms up to its sign: n (n + 1) / 2 products in place of n².
void OuterProducts::add_runs(Rows sum, Sources sources, ConstRows target) {
  const kernels::Kernels& op = ops();
  const auto n = static_cast<int>(sources.size());
  const int units = sources.front().cols;
  const Rows source_term = source_terms_.reshaped(runs_.size(), units);
  const Rows target_term = target_terms_.reshaped(runs_.size(), target.cols);
  const Rows by_unit = by_unit_.top(units).columns(0, runs_.size());
  const Rows shared = shared_.reshaped(units, target.cols);
  for (int i = 0; i < n; ++i) {
    const Rows own = part(sum, i, n);
    const ConstRows own_target = runs_.of_target(target, i);
    for (int j = 1; j < n; ++j) {
      const ConstRows so_far = j == 1 ? runs_.of_source(sources[i]) : source_term;
      core::add(source_term, so_far, runs_.of_source(sources[i], j));
    }
    op.transpose(by_unit, source_term);
    copy(target_term, own_target);
    op.product(own, own, by_unit, target_term);

    for (int j = i + 1; j < n; ++j) {
      op.transpose(by_unit, runs_.of_source(sources[i], j));
      subtract(target_term, runs_.of_target(target, j), own_target);
      op.product(shared, {}, by_unit, target_term);
      core::add(own, own, shared);
      subtract(part(sum, j, n), part(sum, j, n), shared);
    }
  }
  runs_.clear();
}

}  // namespace trbm::core
