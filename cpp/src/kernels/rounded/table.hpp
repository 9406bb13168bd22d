#pragma once

#include "kernels/rounded/dots.hpp"
#include "kernels/rounded/sampling.hpp"

namespace trbm::kernels::TRBM_ISA::rounded {

inline int product(Rows out, ConstRows base, ConstRows x, const Packed& matrix, int* left) {
  assert(out.rows == x.rows && x.rows <= kMostRoundedRows);
  assert(x.cols == matrix.rows && out.cols == matrix.cols);
  assert(matrix.form != Form::quads);
  if (matrix.form == Form::sums) return multiply_binary(out, base, x, matrix, left);
  return (is_tiled(matrix) ? multiply_real_tiled : multiply_real)(out, base, x, matrix, left);
}

constexpr RoundedKernels table(const char* name) noexcept {
  return {.name = name,
          .has_tiles = kHasTiles,
          .pack = pack,
          .fill_tables = fill_tables,
          .transpose_bits = transpose_bits,
          .product = product,
          .bit_product = bit_product,
          .outer_product = outer_product,
          .to_fields = to_fields,
          .sample_bits = sample_bits,
          .sample_layer = sample_layer,
          .to_floats = bits_to_floats};
}

}  // namespace trbm::kernels::TRBM_ISA::rounded
