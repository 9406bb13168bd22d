#include "queries/learned_noise.hpp"
#include "queries/noise_filter.hpp"
#include "queries/passes.hpp"
#include "support/require.hpp"
#include "units/circle.hpp"
#include "units/novelty.hpp"
#include "units/warp.hpp"

namespace trbm {

using namespace core;

namespace {

/// Each unit's autoregressive weights on its own last values, summed over all links.
std::vector<NoiseFilter::Vector> own_slopes(const Network& network) {
  std::vector<NoiseFilter::Vector> result(network.n_visible());
  Eigen::VectorXd slopes = Eigen::VectorXd::Zero(network.n_visible());
  for (int unit = 0; unit < network.n_visible(); ++unit) {
    for (int age = 1; age <= NoiseFilter::kOrder; ++age) {
      slopes[unit] = 0;
      for (const Link& link : network.layout().links) {
        if (link.source != Side::visible || link.target != Side::visible) continue;
        link.form->add_slopes(link, network[link.matrix], unit, age, slopes);
      }
      result[unit][age - 1] = slopes[unit];
    }
  }
  return result;
}

/// The real columns, except those whose `noise` is given as 0. A model of signal plus additive
/// noise does not fit labels or rare events.
std::vector<int> noisy_columns(const Columns& columns, const std::vector<double>& noise) {
  std::vector<int> noisy;
  for (int i = 0; i < columns.n_columns(); ++i) {
    const bool is_real = columns.real_mask().data[columns.first_unit(i)] != 0;
    if (is_real && (noise.empty() || noise[i] != 0)) noisy.push_back(i);
  }
  return noisy;
}

/// Copies the observed entries into the result. Binary columns are left out: their result is the
/// reconstruction from the hidden units.
template <class T>
void restore_observed(const Columns& columns, const Matrix<double>& values, Matrix<T>& result) {
  for (std::size_t row = 0; row < values.rows; ++row) {
    for (int i = 0; i < columns.n_columns(); ++i) {
      if (columns.is(columns.first_unit(i), Unit::binary) || std::isnan(values(row, i))) continue;
      result(row, i) = static_cast<T>(values(row, i));
    }
  }
}

Matrix<double> raw_values(const Data& data, std::size_t n_columns) {
  Matrix<double> values(data.n_frames(), n_columns);
  for (std::size_t row = 0; const Frames& sequence : data.sequences) {
    for (std::size_t t = 0; t < sequence.rows; ++t) read_raw(sequence, t, values.row(row++));
  }
  return values;
}

/// Subtracts the estimated measurement noise from each observed entry of the `noisy` columns.
void remove_noise(const Network& network, const Data& data, const Matrix<double>& predicted,
                  const std::vector<int>& noisy, const std::vector<double>& noise, Job& job,
                  Matrix<double>& values) {
  const Columns& columns = network.columns();
  const std::vector<NoiseFilter::Vector> slopes = own_slopes(network);
  const std::vector<std::size_t> starts = first_rows(data);
  job.parallel_for(data.sequences.size() * noisy.size(), [&](std::size_t task, int) {
    const std::size_t s = task / noisy.size();
    const int i = noisy[task % noisy.size()], unit = columns.first_unit(i);
    const Column& column = columns.described()[i];
    const auto circle = Circle::of(column);
    const double scale = Warp(column, columns.center()[unit], columns.scale()[unit]).slope(0);
    const auto [lowest, highest] = bounds_of(column);
    std::optional<double> variance;
    if (!noise.empty() && !std::isnan(noise[i])) variance = std::pow(noise[i] / scale, 2);
    double least = 1 / columns.precisions().data[unit], learned = 0;
    if (const auto tracked = network.tracking().index_of(unit)) {
      const TrackedColumn& one = network.tracking().columns[*tracked];
      least = std::pow(one.predictors.back().scale * one.settings.multiplier, 2);
      // The dense links add to a column's first own weights.
      Eigen::VectorXd weights = widened(one.predictors.back().weights);
      weights.conservativeResizeLike(
          Eigen::VectorXd::Zero(std::max<Eigen::Index>(weights.size(), NoiseFilter::kOrder)));
      weights.head<NoiseFilter::kOrder>() = slopes[unit];
      if (!variance) learned = learned_noise_share(weights, one.settings.frames);
    }
    NoiseFilter filter(slopes[unit], least, variance, learned);
    for (std::size_t row = starts[s]; row < starts[s] + data.sequences[s].rows; ++row) {
      double& value = values(row, i);
      if (std::isnan(value) || columns.is_novel(i, value)) {
        filter.skip();
        continue;
      }
      const double error =
          circle ? circle->difference(value, predicted(row, i)) : value - predicted(row, i);
      const double found = filter.step(error / scale);
      if (found == 0) continue;
      value = circle ? circle->wrap(value - scale * found)
                     : std::clamp(value - scale * found, value < lowest ? -HUGE_VAL : lowest,
                                  value > highest ? HUGE_VAL : highest);
    }
  });
}

}  // namespace

template <class T>
Matrix<T> Model::denoise(const Data& data, const RunOptions& run,
                         const std::vector<double>& noise) const {
  require(noise.empty() || noise.size() == n_visible(), "noise has ", noise.size(),
          " values, but the model has ", n_visible(), " columns");
  for (const double deviation : noise) {
    require(!(deviation < 0) && !std::isinf(deviation),
            "noise must be a standard deviation of 0 or more, not ", deviation);
  }
  Job job(run);
  const UpwardPass upward(*this, data, job, "denoising", 2);
  Matrix<T> result =
      downward_pass<T>(0, upward, job, true, [](const Block& block, Rows out, Rows /*variances*/) {
        block.rbm().typical_visibles(block.hidden(), out);
      });
  const Network& network = upward.layer(0);
  Novelty::mix_rows(network.columns(), data, true, result);
  if (network.columns().all(Unit::binary)) return result;
  Matrix<double> values = raw_values(data, result.cols);
  if (const std::vector<int> noisy = noisy_columns(network.columns(), noise); !noisy.empty()) {
    remove_noise(network, data, predict<double>(data, run), noisy, noise, job, values);
  }
  restore_observed(network.columns(), values, result);
  return result;
}

template Matrix<float> Model::denoise(const Data&, const RunOptions&,
                                      const std::vector<double>&) const;
template Matrix<double> Model::denoise(const Data&, const RunOptions&,
                                       const std::vector<double>&) const;

}  // namespace trbm
