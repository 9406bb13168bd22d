#include "learning/start/ridge.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "support/linear_algebra.hpp"

namespace trbm::core {
namespace {

/// The frames that are summed in float32 before the sum is widened.
constexpr int kChunk = 256;

}  // namespace

Eigen::MatrixXd gram_matrix(int count, std::span<const int> rows, const Eigen::ArrayXf& weights,
                            Variables variables) {
  constexpr int kStripe = 32;
  Eigen::MatrixXd gram = Eigen::MatrixXd::Zero(count, count);
  Buffer by_variable(count, kChunk), by_frame(kChunk, count), sums(kStripe, count);
  while (!rows.empty()) {
    const auto frames = static_cast<int>(std::min<std::size_t>(rows.size(), kChunk));
    const std::span<const int> chunk = rows.first(frames);
    rows = rows.subspan(frames);
    const Eigen::ArrayXf roots = weights(chunk).sqrt();
    for (int k = 0; k < count; ++k) {
      auto values = row_of(by_variable.all(), k);
      variables(k, chunk, values.data());
      values.head(frames) *= roots;
      values.tail(kChunk - frames) = 0;
    }
    const Rows left = by_variable.all().columns(0, frames), right = by_frame.top(frames);
    ops().transpose(right, left);
    // Only one triangle is summed.
    for (int first = 0; first < count; first += kStripe) {
      const int height = std::min(kStripe, count - first), width = first + height;
      const Rows out = sums.top(height).columns(0, width);
      ops().product(out, {}, left.slice(first, height), right.columns(0, width));
      for (int k = 0; k < height; ++k)
        gram.col(first + k).head(width).array() += widened(row_of(out, k));
    }
  }
  return gram.selfadjointView<Eigen::Upper>();
}

Eigen::MatrixXd sum_over_frames(ConstRows left, ConstRows right) {
  Eigen::MatrixXd total = Eigen::MatrixXd::Zero(right.cols, left.rows);
  Buffer sums(left.rows, right.cols);
  for (int first = 0; first < left.cols; first += kChunk) {
    const int frames = std::min(kChunk, left.cols - first);
    ops().product(sums.all(), {}, left.columns(first, frames), right.slice(first, frames));
    for (int k = 0; k < left.rows; ++k) total.col(k).array() += widened(row_of(sums.all(), k));
  }
  return total.transpose();
}

Eigen::MatrixXd ridge(const Eigen::MatrixXd& gram, const Eigen::VectorXd& penalties, int targets) {
  // Relative jitter on the diagonal, which outweighs the float32 rounding of the products.
  constexpr double kRounding = 1e-6;
  std::vector<Eigen::Index> used;
  for (Eigen::Index k = targets; k < gram.rows(); ++k) {
    if (std::isfinite(penalties[k]) && gram(k, k) > 0) used.push_back(k);
  }
  Eigen::MatrixXd system = gram(used, used);
  system.diagonal() = system.diagonal() * (1 + kRounding) + penalties(used);
  Eigen::MatrixXd solutions = -Eigen::MatrixXd::Identity(gram.rows(), targets);
  if (const Cholesky factor(std::move(system)); factor.exists())
    solutions(used, Eigen::placeholders::all) = factor.solve(gram(used, Eigen::seqN(0, targets)));
  return solutions;
}

double squared_error(const Eigen::MatrixXd& gram, const Eigen::VectorXd& solution) {
  return std::abs(solution.dot(gram * solution));
}

}  // namespace trbm::core
