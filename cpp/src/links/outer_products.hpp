#pragma once

#include <span>
#include <vector>

#include "support/buffer.hpp"

namespace trbm::core {

/// Sums the outer products source' · target over the frames of a batch. Each thread needs its own.
///
/// Several sources share one sum, whose row u · n + i belongs to unit u of source i. A unit is
/// non-zero in much the same frames at neighbouring lags, so those rows can skip the same zeros.
class OuterProducts {
 public:
  using Sources = std::span<const ConstRows>;
  static constexpr int kMostSources = 4;

  /// The rows of a shared sum that belong to source i of n.
  static Rows part(Rows sum, int i, int n) {
    return {sum.row(i), sum.stride * n, sum.rows / n, sum.cols};
  }

  /// For sums of at most `rows`; `add_dense_lags` needs `dense_units` and `dense_cols` too.
  OuterProducts(int rows, int dense_units, int dense_cols);

  void add(Rows sum, Sources sources, ConstRows target);
  /// The same with fewer multiplications, for a side without zeros at lags that fall by one.
  void add_dense_lags(Rows sum, Sources sources, ConstRows target);

 private:
  /// Some frames: their rows in the target, and in the sources.
  struct FrameList {
    int size() const { return static_cast<int>(in_target.size()); }
    void clear();
    ConstRows of_source(ConstRows source, int later = 0) const;
    ConstRows of_target(ConstRows target, int later = 0) const;

    std::vector<int> in_target, in_source;
  };

  void add_singles(Rows sum, Sources sources, ConstRows target);
  void add_runs(Rows sum, Sources sources, ConstRows target);

  Buffer by_unit_, source_terms_, target_terms_, shared_;
  /// A "run" is as many consecutive frames as there are sources, listed by its first. The frames
  /// left over are "singles".
  FrameList singles_, runs_;
};

}  // namespace trbm::core
