#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "data/frames.hpp"
#include "data/pieces.hpp"
#include "support/communicator.hpp"
#include "support/job.hpp"

namespace trbm::core {

/// Reads some columns of all frames, in parts that do not depend on the number of threads.
class ColumnReader {
 public:
  using ArrayXXd = Eigen::ArrayXXd;

  ColumnReader(const Data& data, int n_columns, const Communicator& communicator, Job& job)
      : data_(data), n_columns_(n_columns), communicator_(communicator), job_(job) {}

  /// Reduces each of `columns` over all frames and ranks, by calling `add(totals, column, value,
  /// previous value or NaN)` for each finite entry. The result has a column of totals for each:
  /// `sums` rows that are merged by addition, then `peaks` rows that start at -infinity and are
  /// merged by maximum.
  template <class Add>
  ArrayXXd gather(const std::vector<int>& columns, int sums, int peaks, const Add& add) const {
    constexpr std::size_t kParts = 16;
    const auto n = std::ssize(columns);
    ArrayXXd all = ArrayXXd::Zero(sums + peaks, n);
    all.bottomRows(peaks) = -HUGE_VAL;
    if (n == 0) return all;
    const std::vector<Piece> pieces = cut(whole_sequences(data_), data_.n_frames() / kParts + 1);
    std::vector<ArrayXXd> parts(kParts, all);
    const auto read_part = [&](std::size_t part, int) {
      std::vector<double> frame(n_columns_), last(n);
      for (std::size_t p = part; p < pieces.size(); p += kParts) {
        std::ranges::fill(last, NAN);
        for (std::size_t t = pieces[p].begin; t < pieces[p].end; ++t) {
          read_raw(data_.sequences[pieces[p].sequence], t, frame.data());
          for (Eigen::Index k = 0; k < n; ++k) {
            const double value = frame[columns[k]];
            if (!std::isfinite(value)) continue;
            add(&parts[part](0, k), columns[k], value, std::exchange(last[k], value));
          }
          if (t % 64 == 0) job_.poll();
        }
      }
    };
    communicator_.together([&] { job_.parallel_for(kParts, read_part); });
    for (const ArrayXXd& part : parts) merge(all, part, sums);
    if (communicator_.ranks() == 1) return all;
    ArrayXXd by_rank = ArrayXXd::Zero(all.rows(), n * communicator_.ranks());
    by_rank.middleCols(n * communicator_.rank(), n) = all;
    communicator_.sum(by_rank.data(), by_rank.size());
    all = by_rank.leftCols(n);
    for (int rank = 1; rank < communicator_.ranks(); ++rank)
      merge(all, by_rank.middleCols(n * rank, n), sums);
    return all;
  }

 private:
  static void merge(ArrayXXd& all, const ArrayXXd& part, int sums) {
    const Eigen::Index peaks = all.rows() - sums;
    all.topRows(sums) += part.topRows(sums);
    all.bottomRows(peaks) = all.bottomRows(peaks).max(part.bottomRows(peaks));
  }

  const Data& data_;
  int n_columns_;
  const Communicator& communicator_;
  Job& job_;
};

}  // namespace trbm::core
