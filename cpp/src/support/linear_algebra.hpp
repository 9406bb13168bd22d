/// The costly operations on matrices of doubles. Eigen's expressions outside kernels/ are compiled
/// for the oldest processors, and these run the same code with the best instruction set.
#pragma once

#include <Eigen/Core>
#include <utility>

#include "support/buffer.hpp"

namespace trbm::core {

using MatrixRef = Eigen::Ref<const Eigen::MatrixXd>;

template <class Dense>
auto column_major(Dense& matrix) {
  return kernels::ColumnMajor{matrix.data(), matrix.rows(), matrix.cols(), matrix.outerStride()};
}

inline Eigen::MatrixXd times(const MatrixRef& left, const MatrixRef& right) {
  Eigen::MatrixXd result(left.rows(), right.cols());
  ops().double_product(column_major(result), column_major(left), column_major(right));
  return result;
}

/// The factor L of a symmetric matrix L L'. Use it only if it exists.
class Cholesky {
 public:
  explicit Cholesky(Eigen::MatrixXd matrix)
      : lower_(std::move(matrix)), exists_(ops().cholesky(column_major(lower_))) {}

  /// Whether the matrix is positive definite.
  bool exists() const { return exists_; }
  /// L⁻¹ · columns.
  Eigen::MatrixXd whiten(Eigen::MatrixXd columns) const {
    ops().solve_lower(column_major(lower_), column_major(columns));
    return columns;
  }
  /// (L L')⁻¹ · columns, for a few columns.
  Eigen::MatrixXd solve(Eigen::MatrixXd columns) const {
    return lower_.transpose().triangularView<Eigen::Upper>().solve(whiten(std::move(columns)));
  }

 private:
  Eigen::MatrixXd lower_;
  bool exists_;
};

}  // namespace trbm::core
