#include "queries/forecast.hpp"

#include <algorithm>
#include <utility>

#include "model/access.hpp"
#include "units/circle.hpp"

namespace trbm {

using namespace core;

Forecast Model::forecast(const Frames& past, std::size_t horizon, const ForecastOptions& options,
                         const RunOptions& run) const {
  Access::only_layer(*this, "forecast");
  require(horizon > 0, "horizon must be at least 1");
  const SampleOptions paths{.n_samples = options.n_samples,
                            .prefix = past,
                            .inputs = options.inputs,
                            .history = History::filtered,
                            .gibbs_steps = options.gibbs_steps,
                            .column_names = options.column_names};
  RunOptions seeded = run;
  seeded.seed = run.seed.value_or(0);
  return forecast_of(*this, sample(horizon, paths, seeded), horizon);
}

Forecast core::forecast_of(const Model& model, Matrix<double> samples, std::size_t horizon) {
  const std::size_t n_samples = samples.rows / horizon;
  Forecast result{
      .mean = {horizon, samples.cols}, .samples = std::move(samples), .columns = model.columns()};
  const auto size = static_cast<Eigen::Index>(result.mean.values.size());
  const Eigen::Map<const Eigen::MatrixXd> path_per_column(result.samples.values.data(), size,
                                                          static_cast<Eigen::Index>(n_samples));
  Eigen::VectorXd::Map(result.mean.values.data(), size) = path_per_column.rowwise().mean();
  for (Eigen::Index cell = 0; cell < size; ++cell) {
    const Column& column = result.columns[cell % model.n_visible()];
    if (const auto circle = Circle::of(column))
      result.mean.values[cell] = circle->mean(path_per_column.row(cell));
    std::vector<int> votes(column.labels);
    if (votes.empty()) continue;
    // A categorical column gives its most frequent label. Labels that training did not see have
    // higher codes.
    votes.resize(static_cast<std::size_t>(path_per_column.row(cell).maxCoeff()) + 1);
    for (const double label : path_per_column.row(cell)) ++votes[static_cast<std::size_t>(label)];
    result.mean.values[cell] = static_cast<double>(std::ranges::max_element(votes) - votes.begin());
  }
  return result;
}

Matrix<double> Forecast::quantile(double q) const {
  require(q >= 0 && q <= 1, "q must be between 0 and 1, not ", q);
  const std::size_t size = mean.values.size();
  require(size > 0 && samples.values.size() >= size, "the forecast has no samples");
  std::vector<double> cell(samples.values.size() / size);
  const double rank = q * static_cast<double>(cell.size() - 1);
  const auto below = cell.begin() + static_cast<std::ptrdiff_t>(rank);
  const double share = rank - static_cast<double>(below - cell.begin());

  Matrix<double> result(mean.rows, mean.cols);
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t path = 0; path < cell.size(); ++path) {
      cell[path] = samples.values[path * size + i];
    }
    const auto circle = columns.empty() ? std::nullopt : Circle::of(columns[i % mean.cols]);
    if (circle) {
      for (double& value : cell) value = mean.values[i] + circle->difference(value, mean.values[i]);
    }
    std::ranges::nth_element(cell, below);
    const double above = share > 0 ? *std::min_element(below + 1, cell.end()) : *below;
    result.values[i] = *below + share * (above - *below);
    if (circle) result.values[i] = circle->wrap(result.values[i]);
  }
  return result;
}

}  // namespace trbm
