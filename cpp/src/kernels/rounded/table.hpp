#pragma once

#include "kernels/rounded/dots.hpp"
#include "kernels/rounded/sampling.hpp"

namespace trbm::kernels::TRBM_ISA::rounded {

inline int product(Rows out, ConstRows base, ConstRows x, const Packed& matrix, int* left) {
  assert(out.rows == x.rows && x.rows <= kMostRoundedRows);
  assert(x.cols == matrix.rows && out.cols == matrix.cols);
  const auto multiply = matrix.form == Form::sums    ? multiply_binary
                        : matrix.form == Form::pairs ? multiply_real<Form::pairs>
                                                     : multiply_real<Form::quads>;
  return multiply(out, base, x, matrix, left);
}

constexpr RoundedKernels table(const char* name) {
  return {.name = name,
          .pack = pack,
          .product = product,
          .bit_product = bit_product,
          .to_fields = to_fields,
          .sample_bits = sample_bits,
          .sample_layer = sample_layer,
          .to_floats = bits_to_floats};
}

}  // namespace trbm::kernels::TRBM_ISA::rounded
