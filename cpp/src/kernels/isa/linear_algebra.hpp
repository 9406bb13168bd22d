/// Dense linear algebra in double precision: Eigen's own, compiled for this instruction set.
#pragma once

#include <Eigen/Cholesky>

#include "kernels/isa/simd.hpp"

namespace trbm::kernels::TRBM_ISA {

template <class T>
TRBM_INLINE auto as_matrix(const ColumnMajor<T>& matrix) {
  using Plain = std::conditional_t<std::is_const_v<T>, const Eigen::MatrixXd, Eigen::MatrixXd>;
  return Eigen::Map<Plain, 0, Eigen::OuterStride<>>(matrix.data, matrix.rows, matrix.cols,
                                                    Eigen::OuterStride<>(matrix.stride));
}

inline void double_product(ColumnMajor<double> out, ColumnMajor<const double> left,
                           ColumnMajor<const double> right) {
  as_matrix(out).noalias() = as_matrix(left) * as_matrix(right);
}

inline bool cholesky(ColumnMajor<double> matrix) {
  Eigen::Ref<Eigen::MatrixXd> in_place = as_matrix(matrix);
  return Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>>(in_place).info() == Eigen::Success;
}

inline void solve_lower(ColumnMajor<const double> lower, ColumnMajor<double> columns) {
  as_matrix(lower).triangularView<Eigen::Lower>().solveInPlace(as_matrix(columns));
}

}  // namespace trbm::kernels::TRBM_ISA
