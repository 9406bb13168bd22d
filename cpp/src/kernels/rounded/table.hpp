#pragma once

#include "kernels/rounded/dots.hpp"
#include "kernels/rounded/sampling.hpp"

namespace trbm::kernels::TRBM_ISA::rounded {

inline int product(Rows out, ConstRows base, ConstRows x, const Packed& matrix, int* left) {
  assert(out.rows == x.rows && x.rows <= kMostRoundedRows);
  assert(x.cols == matrix.rows && out.cols == matrix.cols);
  if (matrix.form == Form::sums) return multiply_binary(out, base, x, matrix, left);
  const auto of_form = [&]<Form kForm>() {
    return is_tiled(matrix) ? multiply_real_tiled<kForm> : multiply_real<kForm>;
  };
  const auto multiply = matrix.form == Form::quads ? of_form.operator()<Form::quads>()
                                                   : of_form.operator()<Form::pairs>();
  return multiply(out, base, x, matrix, left);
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
