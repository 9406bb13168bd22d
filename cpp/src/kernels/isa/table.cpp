#include "kernels/isa/arithmetic.hpp"
#include "kernels/isa/ascend.hpp"
#include "kernels/isa/bit_product.hpp"
#include "kernels/isa/labels.hpp"
#include "kernels/isa/lag_products.hpp"
#include "kernels/isa/linear_algebra.hpp"
#include "kernels/isa/log_sums.hpp"
#include "kernels/isa/ordered.hpp"
#include "kernels/isa/product.hpp"
#include "kernels/isa/tempering.hpp"
#include "kernels/isa/units.hpp"
#include "kernels/kernels.hpp"

#define TRBM_QUOTE(name) #name
#define TRBM_NAME_OF(isa) TRBM_QUOTE(isa)

namespace trbm::kernels::TRBM_ISA {

extern const Kernels kTable;
constinit const Kernels kTable = {
    .name = TRBM_NAME_OF(TRBM_ISA),
    .product = product,
    .bit_product = bit_product,
    .transpose = transpose,
    .sigmoid = sigmoid,
    .binary_means = binary_means,
    .sample_binary = sample_binary,
    .sample_gaussian = sample_gaussian,
    .ordered_moments = ordered_moments,
    .sample_ordered = sample_ordered,
    .exponentials = exponentials,
    .sample_bits = sample_bits,
    .count_bits = count_bits,
    .clamp = clamp,
    .mix = mix,
    .multiply = multiply,
    .add_rows = add_rows,
    .add_row_products = add_row_products,
    .add_weighted_lags = add_weighted_lags,
    .squared_norms = squared_norms,
    .add_square_differences = add_square_differences,
    .standardise_floats = standardise<float>,
    .standardise_doubles = standardise<double>,
    .ascend = ascend,
    .sample_on_path = sample_on_path,
    .softplus_sums = softplus_sums,
    .weighted_sigmoids = weighted_sigmoids,
    .ordered_log_sums = ordered_log_sums,
    .ordered_weighted_moments = ordered_weighted_moments,
    .add_log_products = add_log_products,
    .quadratic_table = quadratic_table,
    .exponentiate = exponentiate,
    .double_product = double_product,
    .cholesky = cholesky,
    .solve_lower = solve_lower,
};

}  // namespace trbm::kernels::TRBM_ISA
