#include "queries/noise_filter.hpp"
#include "queries/passes.hpp"
#include "support/require.hpp"
#include "units/warp.hpp"

namespace trbm {

using namespace core;

namespace {

/// The slopes of each unit's bias by its own last values.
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

/// Overwrites each observed entry of a real column with its value less its noise.
template <class T>
void remove_noise(const Network& network, const Data& data, const Matrix<double>& predicted,
                  const std::vector<double>& noise, Job& job, Matrix<T>& result) {
  const Columns& columns = network.columns();
  const std::vector<NoiseFilter::Vector> slopes = own_slopes(network);
  const std::vector<std::size_t> starts = first_rows(data);
  Matrix<double> values(result.rows, result.cols);
  for (std::size_t s = 0; s < data.sequences.size(); ++s) {
    for (std::size_t t = 0; t < data.sequences[s].rows; ++t) {
      read_raw(data.sequences[s], t, values.row(starts[s] + t));
    }
  }
  job.parallel_for(data.sequences.size() * result.cols, [&](std::size_t task, int) {
    const std::size_t s = task / result.cols;
    const auto i = static_cast<int>(task % result.cols);
    const Column& column = columns.described()[i];
    const int unit = columns.first_unit(i);
    if (column.unit == Unit::binary) return;
    const double scale = Warp(column, columns.center()[unit], columns.scale()[unit]).slope(0);
    const double lowest = column.unit == Unit::count ? 0 : column.low;
    const double highest = column.unit == Unit::count ? HUGE_VAL : column.high;
    std::optional<double> variance;
    if (!noise.empty() && !std::isnan(noise[i])) variance = std::pow(noise[i] / scale, 2);
    // Labels and rare events are no signal plus noise, so they stay as they are.
    if (!columns.group_of(unit).kind().follows_field) variance = 0;
    NoiseFilter filter(slopes[unit], 1 / columns.gains().data[unit], variance);
    for (std::size_t row = starts[s]; row < starts[s] + data.sequences[s].rows; ++row) {
      const double value = values(row, i);
      if (std::isnan(value)) {
        filter.skip();
      } else {
        const double found = variance == 0 ? 0 : filter.step((value - predicted(row, i)) / scale);
        result(row, i) =
            static_cast<T>(found == 0 ? value : std::clamp(value - scale * found, lowest, highest));
      }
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
  const Ascent ascent(*this, data, job, "denoising", 2);
  Matrix<T> result = descend_to<T>(0, ascent, job, [](const Block& block, Rows out) {
    block.rbm().typical_visibles(block.hidden(), out);
  });
  if (!ascent.layer(0).columns().all(Unit::binary)) {
    remove_noise(ascent.layer(0), data, predict<double>(data, run), noise, job, result);
  }
  return result;
}

template Matrix<float> Model::denoise(const Data&, const RunOptions&,
                                      const std::vector<double>&) const;
template Matrix<double> Model::denoise(const Data&, const RunOptions&,
                                       const std::vector<double>&) const;

}  // namespace trbm
