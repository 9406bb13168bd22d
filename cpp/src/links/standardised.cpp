#include "links/standardised.hpp"

#include <algorithm>

#include "data/pieces.hpp"
#include "links/cursor.hpp"

namespace trbm::core {
namespace {

/// In standard deviations. One such value would outweigh thousands of ordinary ones.
constexpr float kLargestResidual = 7;

}  // namespace

Standardised::Standardised(const Network& network, const Data& data, const Eigen::ArrayXd& means,
                           Job& job)
    : starts(first_rows(data)),
      residuals(data.n_frames(), network.n_visible()),
      linked(residuals),
      below(network.columns().any_censored() ? residuals : Matrix<float>()),
      above(below),
      log_changes(residuals.rows),
      missing(residuals.rows) {
  const int n = network.n_visible();
  const auto is_tracked = row_of(network.columns().real_mask(), 0) > 0;
  const Eigen::ArrayXf fills = is_tracked.select(0, means.cast<float>());
  job.parallel_for(data.sequences.size(), [&](std::size_t s, int) {
    Cursor cursor(network, 1);
    for (std::size_t at = starts[s]; at < starts[s] + data.sequences[s].rows; ++at) {
      const auto in = [&](Matrix<float>& rows) { return Eigen::ArrayXf::Map(rows.row(at), n); };
      cursor.read(Recording::of(data, s));
      const auto seen = row_of(cursor.observed(), 0);
      in(residuals) = (is_tracked && seen.abs() > kLargestResidual).select(NAN, seen);
      missing[at] = static_cast<int>(in(residuals).isNaN().count());
      log_changes[at] = cursor.log_change(0);
      if (const Intervals intervals = cursor.intervals(0); below.rows > 0) {
        in(below) = in(residuals).isNaN().select(0, row_of(intervals.below, 0));
        in(above) = in(residuals).isNaN().select(0, row_of(intervals.above, 0));
      }
      row_of(cursor.next(Side::visible), 0) = seen.isNaN().select(fills, seen);
      cursor.advance();
      in(linked) = is_tracked.select(row_of(cursor.written(Side::visible, 1), 0), in(residuals));
      if (at % 256 == 0) job.poll();
    }
  });
}

}  // namespace trbm::core
