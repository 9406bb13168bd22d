#include "learning/defaults.hpp"

#include <algorithm>
#include <cmath>

#include "learning/clamped_chains.hpp"
#include "support/require.hpp"

namespace trbm::core {
namespace {

constexpr int kNarrow = 20, kTooWideForVisibleLinks = 2000;  // In columns.
constexpr double kFramesPerColumnForMoreLags = 500;
constexpr double kSmallSweep = 3e9;  // Frames × weights.
constexpr double kManyActiveUnits = 16, kDenseRate = 0.08;
constexpr double kFewestFramesOfPrior = 2000, kFramesToCome = 10'000;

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

bool is_grey(const Settings& settings, const DataSummary& survey) {
  return !any_gaussian(settings) && has_grey(settings, survey);
}

void choose_chains(Settings& settings, const Network& network, const DataSummary& survey) {
  if (is_grey(settings, survey)) {
    unless_set(settings.reconstruction, Reconstruction::mean);
    unless_set(settings.gibbs_steps, 5);
  }
  // Chains never visit a mode that is far from the data, so they cannot unlearn it.
  const bool exact = !settings.gibbs_steps && Enumeration::cost(network) <= kCheapDraw;
  unless_set(settings.reconstruction, exact ? Reconstruction::exact : Reconstruction::sampled);
  const bool small = survey.frames * network.n_visible() * network.n_hidden() < kSmallSweep;
  unless_set(settings.gibbs_steps, small ? 25 : kDefaultGibbsSteps);
}

void choose_batches(Settings& settings, const Network& network, const DataSummary& survey) {
  const double most = is_grey(settings, survey) ? 256 : 512;
  const double frames =
      std::clamp(std::min(survey.frames / 16, 1.3e7 / network.n_visible()), 64.0, most);
  unless_set(settings.window, frames < 512 ? 16 : 32);
  unless_set(settings.batch_size, std::max(1.0, std::round(frames / *settings.window)));
}

void choose_steps(Settings& settings, const DataSummary& survey, bool more_to_come) {
  const bool gaussian = any_gaussian(settings), grey = is_grey(settings, survey);
  const bool adam = settings.optimizer == Optimizer::adam;
  double adam_rate = gaussian || grey ? 0.01 : 0.02;
  // Chains mix slowly among narrow Gaussians, and larger steps then spoil the linear start.
  if (gaussian && settings.reconstruction != Reconstruction::exact) adam_rate = 0.003;
  unless_set(settings.learning_rate, adam_rate * (adam ? 1 : 0.1));
  const double link_share = gaussian ? 0.1 : 0.2;
  unless_set(settings.link_learning_rate, *settings.learning_rate * (grey ? 1 : link_share));
  // A penalty that falls with the number of frames is a prior of fixed width.
  const double frames =
      std::max(survey.frames, more_to_come ? kFramesToCome : kFewestFramesOfPrior);
  unless_set(settings.weight_decay, (grey ? 0.1 : 1.5) / frames);
  unless_set(settings.link_weight_decay, (grey ? 1 : 15) / frames);
  // Momentum is the paper's plain rule, and centering would move biases that have no step size.
  unless_set(settings.centering, !gaussian && adam && *settings.learning_rate > 0 &&
                                     survey.visible.mean.sum() > kManyActiveUnits);
  require(!gaussian || !*settings.centering, "centering is not for Gaussian columns");
}

}  // namespace

bool has_grey(const Settings& settings, const DataSummary& survey) {
  for (Eigen::Index i = 0; i < survey.visible.not_binary.size(); ++i) {
    if (settings.visible[i] == Unit::binary && survey.visible.not_binary[i] > 0) return true;
  }
  return false;
}

void choose_structure(Settings& settings, const DataSummary& survey) {
  const auto columns = static_cast<int>(settings.visible.size());
  const bool grey = is_grey(settings, survey);
  unless_set(settings.n_hidden,
             columns <= kNarrow ? 10 : std::clamp(columns * 3 / 2, 32, grey ? 400 : 200));
  Lags lags;
  if (columns > kTooWideForVisibleLinks) {
    lags.hh = {1};
  } else if (grey) {
    lags.vv = lags.vh = {1, 2};
  } else if (any_gaussian(settings)) {
    lags.vv = lags.vh = {1, 2, 3};
  } else if (survey.frames < kFramesPerColumnForMoreLags * columns) {
    lags = {.vv = {1, 2, 4}, .vh = {1, 2}, .hh = {1}, .hv = {1}};
  } else {
    lags.vv = lags.vh = {1, 2, 3, 4, 8, 16};
  }
  if (const auto period = survey.season) {
    lags.vv.insert(lags.vv.end(), {*period - 1, *period, *period + 1});
    lags.vh = lags.vv;
  }
  settings.lags =
      with_input_links(settings.lags.value_or(lags), static_cast<int>(survey.inputs.count.size()));
}

Lags with_input_links(Lags lags, int n_inputs) {
  if (n_inputs > 0 && lags.xv.empty() && lags.xh.empty()) lags.xv = lags.xh = {0};
  return lags;
}

bool starts_from_persistence(const Settings& settings, const DataSummary& survey) {
  double columns = 0, active = 0;
  for (Eigen::Index i = 0; i < survey.visible.mean.size(); ++i) {
    if (settings.visible[i] != Unit::binary) continue;
    columns += 1;
    active += survey.visible.mean[i];
  }
  // Sparse frames such as chords are better explained by the hidden units from the start.
  return !has_grey(settings, survey) && active > kDenseRate * columns;
}

void choose_learning(Settings& settings, const Network& network, const DataSummary& survey,
                     bool more_to_come) {
  choose_chains(settings, network, survey);
  choose_batches(settings, network, survey);
  choose_steps(settings, survey, more_to_come);
}

int epoch_budget(const Settings& settings, const Network& network, const DataSummary& survey,
                 double updates_per_epoch) {
  constexpr double kMultiplications = 3e12, kMostUpdates = 20'000;
  constexpr double kPerSampledUnit = 15, kPerUpdatedParameter = 40, kPerNanosecond = 100;
  const Layout& layout = network.layout();
  const Shape& shape = layout.shape;
  const double active = std::min(1.0, 3 * density(settings, survey));
  double per_frame =
      (*settings.gibbs_steps + 2) * ((0.4 + active) * shape.n_visible * shape.n_hidden +
                                     kPerSampledUnit * (shape.n_visible + shape.n_hidden));
  if (settings.reconstruction == Reconstruction::exact) {
    per_frame = kPerNanosecond * Enumeration::cost(network);
  }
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
