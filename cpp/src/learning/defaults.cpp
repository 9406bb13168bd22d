#include "learning/defaults.hpp"

#include <algorithm>
#include <cmath>

namespace trbm::core {
namespace {

template <class T, class U>
void unless_set(std::optional<T>& setting, U choice) {
  if (!setting) setting = static_cast<T>(choice);
}

bool any_gaussian(const Settings& settings) {
  return std::ranges::count(settings.visible, Unit::gaussian) > 0;
}

/// The share of a frame's entries that are not zero.
double density(const Settings& settings, const DataSummary& survey) {
  const ColumnStatistics& columns = survey.visible;
  double sum = 0;
  for (Eigen::Index i = 0; i < columns.count.size(); ++i) {
    const double grey = columns.not_binary[i] / std::max(1.0, columns.count[i]);
    sum += settings.visible[i] == Unit::gaussian ? 1 : std::min(1.0, columns.mean[i] + grey);
  }
  return sum / static_cast<double>(columns.count.size());
}

}  // namespace

void choose_structure(Settings& settings, const DataSummary& survey) {
  const auto columns = static_cast<int>(settings.visible.size());
  unless_set(settings.n_hidden, columns <= 20 ? 10 : std::clamp(columns * 3 / 2, 32, 200));
  Lags lags;
  if (columns > 2000) {
    lags.hh = {1};
  } else {
    lags.vv = lags.vh = any_gaussian(settings) ? std::vector{1, 2, 3} : std::vector{1, 2, 4, 8};
  }
  if (const auto period = survey.season) {
    lags.vv.insert(lags.vv.end(), {*period - 1, *period, *period + 1});
  }
  settings.lags =
      with_input_links(settings.lags.value_or(lags), static_cast<int>(survey.inputs.count.size()));
}

Lags with_input_links(Lags lags, int n_inputs) {
  if (n_inputs > 0 && lags.xv.empty() && lags.xh.empty()) lags.xv = lags.xh = {0};
  return lags;
}

void choose_learning(Settings& settings, const Network& network, const DataSummary& survey) {
  const bool grey = !any_gaussian(settings) && (survey.visible.not_binary > 0).any();
  unless_set(settings.reconstruction, grey ? Reconstruction::mean : Reconstruction::sampled);
  unless_set(settings.gibbs_steps, grey ? 1 : kDefaultGibbsSteps);

  const double batch_frames =
      std::clamp(std::min(survey.frames / 16, 1.3e7 / network.n_visible()), 64.0, 512.0);
  unless_set(settings.window, batch_frames < 512 ? 16 : 32);
  unless_set(settings.batch_size, std::max(1.0, std::round(batch_frames / *settings.window)));

  const double unit = settings.optimizer == Optimizer::adam ? 1 : 0.2;
  unless_set(settings.learning_rate, unit * 0.02);
  unless_set(settings.link_learning_rate, *settings.learning_rate * (grey ? 0.5 : 0.1));
  unless_set(settings.weight_decay, 0.15 / survey.frames);
  unless_set(settings.link_weight_decay, (grey ? 1 : 15) / survey.frames);
}

int epoch_budget(const Settings& settings, const Layout& layout, const DataSummary& survey,
                 double updates_per_epoch) {
  constexpr double kMultiplications = 3e12, kMostUpdates = 20'000;
  constexpr double kPerSampledUnit = 15, kPerUpdatedParameter = 40;
  const Shape& shape = layout.shape;
  const double active = std::min(1.0, 3 * density(settings, survey));
  double per_frame =
      (*settings.gibbs_steps + 2) * ((0.4 + active) * shape.n_visible * shape.n_hidden +
                                     kPerSampledUnit * (shape.n_visible + shape.n_hidden));
  for (const Link& link : layout.links) {
    per_frame +=
        2 * (link.source == Layer::visible ? active : 1) * link.matrix.rows * link.matrix.cols;
  }
  const double per_epoch = per_frame * survey.frames + kPerUpdatedParameter *
                                                           static_cast<double>(layout.size) *
                                                           updates_per_epoch;
  return static_cast<int>(
      std::max(2.0, std::min(kMultiplications / per_epoch, kMostUpdates / updates_per_epoch)));
}

}  // namespace trbm::core
