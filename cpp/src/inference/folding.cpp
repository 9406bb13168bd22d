#include "inference/folding.hpp"

#include <numbers>

namespace trbm::core {

double fold(const ConditionalRbm& rbm, int row, const float* observed, double temperature,
            Eigen::ArrayXd& hidden_bias) {
  const Network& network = rbm.network();
  const Columns& columns = network.visible_columns();
  const ConstRows weights = network[network.layout().weights];
  const float* visible_bias = rbm.visible_bias().row(row);
  const float* precisions = network.precision().data;

  hidden_bias = row_of(rbm.hidden_bias(), row).unaryExpr(kWiden);
  double constant = 0;
  for (int i = 0; i < columns.size(); ++i) {
    const double anchor = anchor_of(columns, visible_bias, observed, i);
    const double precision = precisions[i];
    if (anchor != 0) hidden_bias += anchor * precision * row_of(weights, i).unaryExpr(kWiden);
    if (!columns.is_gaussian(i)) {
      constant += anchor * visible_bias[i] / temperature;
    } else if (is_free(observed, i)) {
      constant += std::log(2 * std::numbers::pi * temperature / precision) / 2;
    } else {
      const double residual = anchor - visible_bias[i];
      constant -= residual * residual * precision / (2 * temperature);
    }
  }
  return constant;
}

}  // namespace trbm::core
