#include "learning/defaults.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "rbm/effort.hpp"

namespace trbm::core {
namespace {

/// The defaults for one type of data. The priors are divided by the number of frames to give the
/// weight decay, so each is a Gaussian prior of fixed width.
struct Profile {
  int most_hidden;
  std::vector<int> lags;  ///< Of `vv` and `vh`.
  bool by_means;          ///< Whether reconstructions are means.
  double most_frames_per_update;
  /// Adam's learning rate, with exact reconstructions and with Gibbs chains. Chains mix slowly
  /// among real columns of small variance, where larger steps would spoil the initial regression.
  /// Counts have no upper bound, so larger steps leave spurious modes at very high counts.
  double exact_rate, chain_rate;
  double link_share;  ///< The links' learning rate, as a share of that.
  double weight_prior, link_prior;
  double momentum;  ///< Adam's β₁. With less, binary columns tolerate larger steps.
};

enum class DataType : std::uint8_t { binary, mixed, counts, grey, real, residuals, words };

Profile profile_of(DataType type) {
  // clang-format off
  return std::array<Profile, 7>{{
  // hidden  lags                 means  frames  exact  chain  links  priors    momentum
    {200,    {1, 2, 3, 4, 8, 16}, false, 512,    0.02,  0.025, 0.17,  1.5, 15,  0.7},  // binary
    {200,    {1, 2, 3, 4, 8, 16}, false, 512,    0.02,  0.02,  0.2,   1.5, 15,  0.9},  // mixed
    {200,    {1, 2, 3, 4, 8, 16}, false, 512,    0.02,  0.005, 0.2,   1.5, 15,  0.9},  // counts
    {400,    {1, 2},              true,  256,    0.01,  0.01,  1,     0.1, 1,   0.9},  // grey
    {200,    {1, 2, 3},           false, 512,    0.01,  0.003, 0.1,   1.5, 15,  0.9},  // real
    {200,    {1, 2, 3},           false, 256,    0.02,  0.01,  0.2,   1.5, 15,  0.9},  // residuals
    {32,     {1, 2, 3, 4},        false, 512,    0.01,  0.01,  0.2,   1.5, 15,  0.9},  // words
  }}[static_cast<std::size_t>(type)];
  // clang-format on
}

constexpr int kNarrow = 20, kTooWideForVisibleLinks = 2000;  // In columns.
constexpr int kHiddensForResiduals = 6;
constexpr double kFramesPerColumnForMoreLags = 500;
constexpr double kSmallSweep = 3e9;  // Frames × weights.
constexpr double kManyActiveUnits = 16;
constexpr double kFewestFramesOfPrior = 2000, kFramesToCome = 10'000;

DataType type_of(const Columns& columns, const DataSummary& summary, bool has_tracker) {
  if (columns.n_real() > 0 && !has_tracker) return DataType::real;
  // In a spike recording, a few fast-firing cells count as real columns. It still needs the small
  // steps of counts.
  if (columns.n_real() > 0) {
    const bool are_few = columns.size() > kNarrow && 4 * columns.n_real() < columns.n_columns();
    return are_few ? DataType::counts : DataType::residuals;
  }
  if (!columns.embeddings().empty()) return DataType::words;
  if (columns.sum_over(Unit::count, summary.visible.mean) > 0) return DataType::counts;
  if (!columns.all(Unit::binary)) return DataType::mixed;
  return has_grey(columns, summary) ? DataType::grey : DataType::binary;
}

template <class T, class U>
void unless_set(std::optional<T>& setting, const U& choice) {
  if (!setting) setting = static_cast<T>(choice);
}

/// The share of a frame's entries that are not zero.
double density(const Columns& columns, const DataSummary& summary) {
  const ColumnStatistics& seen = summary.visible;
  const Eigen::ArrayXd share = (seen.mean + seen.not_binary / seen.count.max(1)).min(1);
  double sum = 0;
  for (int i = 0; i < columns.size(); ++i)
    sum += columns.group_of(i).kind().often_zero ? share[i] : 1;
  return sum / columns.size();
}

}  // namespace

bool has_grey(const Columns& columns, const DataSummary& summary) {
  return columns.sum_over(Unit::binary, summary.visible.not_binary) > 0;
}

void choose_structure(Settings& settings, const Columns& columns, const DataSummary& summary) {
  const DataType type = type_of(columns, summary, !settings.lags || !settings.lags->own.empty());
  const Profile profile = profile_of(type);
  const int n = columns.size();
  // Each hidden unit doubles the cost of an exact update, and encoded kinds may have no closed
  // form. A real table needs the fewest, because the tracker's factors model its linear
  // correlation.
  const int few = columns.any(&UnitKind::encoded) ? 8 : 10;
  const int others = n - (type == DataType::residuals ? columns.n_real() : 0);
  unless_set(settings.n_hidden,
             others == 0
                 ? kHiddensForResiduals
                 : (others <= kNarrow ? few : std::clamp(n * 3 / 2, 32, profile.most_hidden)));
  Lags lags{.vv = profile.lags};
  lags.vh = lags.vv;
  const bool of_events =
      type == DataType::binary || type == DataType::mixed || type == DataType::counts;
  if (of_events && summary.frames < kFramesPerColumnForMoreLags * n) {
    lags = {.vv = {1, 2, 4}, .vh = {1, 2}, .hh = {1}, .hv = {1}};
  }
  if (n > kTooWideForVisibleLinks) lags = {.hh = {1}};
  unless_set(settings.lags, lags);
}

Lags with_input_links(Lags lags, int n_inputs, const std::vector<int>& chosen) {
  if (n_inputs > 0 && lags.xv.empty() && lags.xh.empty()) lags.xv = lags.xh = chosen;
  return lags;
}

void choose_learning(Settings& settings, const Network& network, const DataSummary& summary,
                     bool more_to_come) {
  const Profile profile =
      profile_of(type_of(network.columns(), summary, network.layout().has_tracker()));

  // Chains never visit a mode that is far from the data, so they cannot unlearn it.
  const bool exact = !settings.gibbs_steps && Effort::for_training_gaps(0).enumerates(network);
  const Reconstruction drawn = exact ? Reconstruction::exact : Reconstruction::sampled;
  unless_set(settings.reconstruction, profile.by_means ? Reconstruction::mean : drawn);
  const bool small = summary.frames * network.n_visible() * network.n_hidden() < kSmallSweep;
  unless_set(settings.gibbs_steps, profile.by_means ? 5 : (small ? 25 : kDefaultGibbsSteps));

  // Chains add noise of their own, which small batches would not average out.
  const bool is_noisy = settings.reconstruction != Reconstruction::exact;
  const double wanted =
      std::max(summary.frames / 48, is_noisy ? std::min(summary.frames / 16, 256.0) : 0);
  const double per_update = std::clamp(std::min(wanted, 1.3e7 / network.n_visible()), 64.0,
                                       profile.most_frames_per_update);
  unless_set(settings.window, per_update < 512 ? 16 : 32);
  unless_set(settings.batch_size, std::max(1.0, std::round(per_update / *settings.window)));

  const bool adam = settings.optimizer == Optimizer::adam;
  const double rate =
      settings.reconstruction == Reconstruction::exact ? profile.exact_rate : profile.chain_rate;
  unless_set(settings.learning_rate, rate * (adam ? 1 : 0.1));
  unless_set(settings.momentum, adam ? profile.momentum : 0.9);
  unless_set(settings.link_learning_rate, *settings.learning_rate * profile.link_share);
  const double frames =
      std::max(summary.frames, more_to_come ? kFramesToCome : kFewestFramesOfPrior);
  unless_set(settings.weight_decay, profile.weight_prior / frames);
  unless_set(settings.link_weight_decay, profile.link_prior / frames);
  // The momentum optimiser follows the paper, which has no centering. With a learning rate of 0,
  // centering would still move the biases.
  const double active = network.columns().sum_over(Unit::binary, summary.visible.mean);
  unless_set(settings.centering, adam && *settings.learning_rate > 0 && active > kManyActiveUnits);
}

int epoch_budget(const Settings& settings, const Network& network, const DataSummary& summary,
                 double updates_per_epoch) {
  // An epoch that costs kUsualEpoch multiplications is run kUsualEpochs times. A costlier one is
  // run fewer times, but with more work in total, since more data supports a better model.
  constexpr double kUsualEpoch = 7e9, kUsualEpochs = 80, kShrinking = 0.8, kMostUpdates = 5000;
  constexpr double kPerSampledUnit = 15, kPerUpdatedParameter = 40, kPerNanosecond = 100;
  constexpr double kCostOfGaps = 6;
  const Layout& layout = network.layout();
  const Shape& shape = layout.shape;
  const double active = std::min(1.0, 3 * density(network.columns(), summary));
  double per_frame =
      (*settings.gibbs_steps + 2) * ((0.4 + active) * shape.n_visible * shape.n_hidden +
                                     kPerSampledUnit * (shape.n_visible + shape.n_hidden));
  if (settings.reconstruction == Reconstruction::exact) {
    per_frame = kPerNanosecond * Effort::exact(network).enumeration;
  }
  double parameters = static_cast<double>(shape.n_visible) * shape.n_hidden;
  for (const Link& link : layout.links) {
    if (link.only_location) continue;
    parameters += static_cast<double>(link.matrix.rows) * link.matrix.cols;
    const bool skips_zeros = link.source == Side::visible && !link.is_own;
    per_frame += 2 * (skips_zeros ? active : 1) * link.matrix.rows * link.matrix.cols;
  }
  // A frame with gaps must be filtered in sequence, and its RBM is solved once more to fill them.
  const double gaps = (1 - summary.visible.count / summary.frames).sum();
  per_frame *= 1 + kCostOfGaps * std::min(1.0, gaps);
  const double per_epoch =
      per_frame * summary.frames + kPerUpdatedParameter * parameters * updates_per_epoch;
  return static_cast<int>(
      std::max(2.0, std::min(kUsualEpochs * std::pow(kUsualEpoch / per_epoch, kShrinking),
                             kMostUpdates / updates_per_epoch)));
}

}  // namespace trbm::core
