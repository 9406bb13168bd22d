#include "learning/long_run/moments.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "learning/defaults.hpp"
#include "learning/long_run/activity.hpp"
#include "learning/validator.hpp"
#include "support/require.hpp"

namespace trbm::core {
namespace {

using Eigen::ArrayXd;

/// Errors are logarithms of ratios. The search stops when the error plus its standard error is
/// below kTolerance, and it draws enough paths to keep that standard error at a third of it. An
/// error beyond kFarOff gives a warning.
constexpr double kTolerance = 0.2, kFarOff = 0.7;
/// Bursts may be somewhat smaller and more frequent than the data's, or the reverse. A model that
/// has no memory of how long a burst has lasted can make large ones only by letting some run away.
constexpr double kShapeTolerance = 0.4;
constexpr double kFewEvents = 5, kFewBursts = 2;  // Pseudo-counts for both sides of a ratio.
/// A round has groups of paths. Shorter rounds would lag behind the changes of the parameters.
constexpr int kRoundFrames = 256;
constexpr double kFirstGroups = 4, kMostGroups = 12;
/// The likelihood that may be given up, as a share of the entropy of independent events.
constexpr double kMostCost = 0.005;
/// A ridge penalty on each unit's own shift. Where the past all but decides a unit, as a tune's key
/// does its notes, no shift moves its long-run rate much, and a large one spoils the predictions.
constexpr double kUnitPenalty = 2;

/// The search starts with short Gibbs chains, which are cheap. Near criticality, feedback magnifies
/// their small bias, so a second stage uses the full chains of `sample` if it is affordable.
struct Stage {
  int sweeps, rounds;
  double work;  ///< The budget of sweeps, as a multiple of those spent in training.
};
constexpr Stage kShortChains{100, 14, 3}, kFullChains{kMaxUnits, 4, 4};

/// The logarithms of the ratios of the data's moments to the samples'.
struct Errors {
  Errors(const Activity& data, const std::vector<Activity>& paths, const ArrayXd& unit_shifts,
         const Communicator& communicator) {
    Activity all(static_cast<int>(data.events.size()));
    double squares = 0, unit_squares = 0;
    for (const Activity& path : paths) {
      all += path;
      squares += std::pow(path.events.sum(), 2);
      unit_squares += path.events.square().sum();
    }
    all.sum_over(communicator);
    const ArrayXd due = data.rates() * all.seen;
    rate = std::log((due.sum() + kFewEvents) / (all.events.sum() + kFewEvents));
    const double bursts_due = data.bursts / std::max(data.quiet_frames, 1.0) * all.quiet_frames;
    // Where activity stays near its mean, as in most music, only the rate means anything.
    const double burstiness =
        std::min(std::pow(data.busy_level() * data.frames / data.total - 1, 2), 1.0);
    starts = burstiness * std::log((bursts_due + kFewBursts) / (all.bursts + kFewBursts));
    const double size =
        -burstiness * std::log((all.in_bursts / data.in_bursts * data.bursts + kFewBursts) /
                               (all.bursts + kFewBursts));
    const double half = (starts - size) / 2;
    shape = half - std::clamp(half, -kShapeTolerance, kShapeTolerance);
    // Events come in clusters, such as held notes, so the pseudo-count is scaled by their
    // overdispersion.
    const double count = communicator.sum(static_cast<double>(paths.size()));
    const double clump = (communicator.sum(unit_squares) - all.events.square().sum() / count) /
                         (all.events.sum() + 1);
    const double few = kFewEvents * std::max(clump, 1.0);
    of_units = ((due + few) / (all.events * std::exp(rate) + few)).log();
    of_units -= kUnitPenalty * unit_shifts;
    of_units -= (due * of_units).sum() / due.sum();
    among_units = std::sqrt((due * of_units.square()).sum() / due.sum());

    // Samples that never burst would hide how much the rate varies once they do.
    const double of_bursts = burstiness * std::pow(data.in_bursts / data.total, 2) * data.frames /
                             (data.bursts * all.frames);
    noise = std::sqrt(std::max(
        communicator.sum(squares) / std::pow(all.events.sum() + 1, 2) - 1 / count, of_bursts));
  }

  double worst() const { return std::max({std::abs(rate), std::abs(shape), among_units / 2}); }

  double rate;         ///< Of all events.
  double starts;       ///< Of the chance that a burst starts.
  double shape;        ///< Positive if bursts are too few for their size, beyond the tolerance.
  ArrayXd of_units;    ///< Of each unit's share of the events, less the penalty's gradient.
  double among_units;  ///< The RMS of `of_units`, weighted by events.
  double noise;        ///< The standard error of `rate`.
};

/// The step size of a stochastic approximation. Near criticality the long-run response is many
/// times that of a single frame, so the step adapts: it halves when the error changes sign, and
/// grows while a large error persists (as in Rprop).
class Gain {
 public:
  explicit Gain(double first) : gain_(first) {}

  ArrayXd step(const ArrayXd& errors, const ArrayXd& weights) {
    const double agreement =
        last_.size() > 0 ? (weights * errors * last_).sum() / weights.sum() : 0;
    if (agreement < 0) gain_ /= 2;
    if (agreement > kTolerance * kTolerance) gain_ *= 1.4;
    last_ = errors;
    return gain_ * errors.max(-1).min(1);
  }
  double step(double error) { return step(ArrayXd::Constant(1, error), ArrayXd::Ones(1))[0]; }

 private:
  double gain_;
  ArrayXd last_;
};

/// A change of the log-odds of each event. It is linear in the recent activity: `quiet` after
/// silence, which decides how often bursts start, and `busy` within a typical burst, which decides
/// how large they grow. The two nearly separate the search into problems of one dimension.
struct Shift {
  /// Adds this share of it to the biases and the `vv` links.
  void add_to(Network& network, double busy_level, double share) const {
    const Layout& layout = network.layout();
    const Columns& columns = network.columns();
    const ArrayXd events = event_units(columns);
    const ArrayXd reads = events * ArrayXd::Map(columns.scale().data(), columns.size());
    const ArrayXd fields = share * reads / widened(row_of(columns.precisions(), 0));
    const bool has_links = !layout.shape.lags.vv.empty();
    const double slope = (busy - quiet) / busy_level;
    const double at_center = (events * ArrayXd::Map(columns.center().data(), columns.size())).sum();
    const double constant = has_links ? quiet + slope * at_center : (quiet + busy) / 2;
    row_of(layout.visible_bias.in(network.values()), 0) +=
        (fields * (constant + of_units)).cast<float>();
    for (const Link& link : layout.links) {
      if (link.source != Side::visible || link.target != Side::visible || link.is_own) continue;
      const double per_lag = slope / static_cast<double>(layout.shape.lags.vv.size());
      for (int i = 0; i < columns.size(); ++i) {
        row_of(link.matrix.in(network.values()), i) += (per_lag * reads[i] * fields).cast<float>();
      }
    }
  }

  double quiet = 0, busy = 0;
  ArrayXd of_units;
};

using Round = std::pair<Errors, Shift>;

/// The steps are noisy and overshoot, and their average is nearer to the root than the last one
/// (Polyak & Juditsky 1992). Of the errors, only those that a warning reads are averaged.
Round average_of_later_half(const std::vector<Round>& rounds) {
  const std::span<const Round> later = std::span(rounds).subspan(rounds.size() / 2);
  auto [errors, shift] = later.front();
  for (double count = 1; const auto& [its_errors, its_shift] : later.subspan(1)) {
    const double gain = 1 / ++count;
    errors.rate += gain * (its_errors.rate - errors.rate);
    errors.starts += gain * (its_errors.starts - errors.starts);
    shift.quiet += gain * (its_shift.quiet - shift.quiet);
    shift.busy += gain * (its_shift.busy - shift.busy);
    shift.of_units += gain * (its_shift.of_units - shift.of_units);
  }
  return {errors, shift};
}

/// Of one frame, if each unit were geometric with its rate.
double entropy(const ArrayXd& rates) {
  return ((1 + rates) * rates.log1p() - rates * rates.max(1e-30).log()).sum();
}

std::optional<std::string> warning_for(const Errors& errors) {
  if (std::max(std::abs(errors.rate), std::abs(errors.starts) / 2) < kFarOff + 2 * errors.noise)
    return {};
  const auto ratio = [](double error) { return std::round(100 * std::exp(-error)) / 100; };
  return message("long samples of this model are unlike the data: they have about ",
                 ratio(errors.rate), " times its rate of events, and bursts start ",
                 ratio(errors.starts),
                 " times as often. More data, longer lags or another seed may help");
}

}  // namespace

std::optional<std::string> match_long_samples(Learner& learner, const TrainingSet& set,
                                              const Communicator& communicator, Job& job) {
  Network& network = learner.network;
  const Settings& settings = learner.settings;
  const ArrayXd events = event_units(network.columns());
  if (network.layout().links.empty() || has_grey(network.columns(), learner.summary) ||
      events.isZero() || *settings.learning_rate == 0 || *settings.link_learning_rate == 0) {
    return {};
  }
  ArrayXd means(events.size());
  for (int i = 0; i < means.size(); ++i) means[i] = learner.summary.visible.mean[i];
  const Thresholds thresholds =
      activity_of_data(network, set.data, means, {}, communicator).thresholds();
  const Activity data = activity_of_data(network, set.data, means, thresholds, communicator);
  if (data.bursts == 0) return {};

  const Eigen::VectorXf learned = network.values();
  Shift shift{.of_units = 0 * events};
  const auto move_to = [&](double share) {
    network.values() = learned;
    shift.add_to(network, data.busy_level(), share);
  };
  Gain quiet(0.5 / std::max(data.busy_level(), 2.0)), busy = quiet, units(0.2);
  Rollouts rollouts(set.data, ActivityCounter(network.columns(), events, thresholds),
                    derive(learner.state.seed, kUpdates + 100, communicator.rank()), job);
  Effort effort = Effort::for_draws(network);
  const int full = effort.settling;
  const bool exact = effort.enumerates(network);
  int groups = 0;
  const auto measure = [&] {
    std::vector<Activity> paths;
    communicator.together([&] { paths = rollouts.run(network, effort, groups, kRoundFrames); });
    return Errors(data, paths, shift.of_units, communicator);
  };

  job.begin("calibrating", kShortChains.rounds + kFullChains.rounds);
  const double trained = learner.summary.frames * static_cast<double>(learner.state.history.size());
  std::optional<Errors> errors;
  double needed = kFirstGroups;
  for (const Stage& stage : {kShortChains, kFullChains}) {
    if (errors && (exact || effort.settling == full)) break;
    const int sweeps = std::min(full, stage.sweeps);
    const double per_frame = exact ? 1 : sweeps / (*settings.gibbs_steps + 2.0);
    double affordable =
        stage.work * trained / (per_frame * communicator.ranks() * Rollouts::kLanes * kRoundFrames);
    // Skip a stage that cannot afford four rounds at twice the wanted standard error.
    if (affordable < std::max(needed, 2.0)) break;
    effort.settling = sweeps;
    std::vector<Round> rounds;
    for (int round = 0; round < stage.rounds && affordable >= 1; ++round) {
      const double share =
          std::max(affordable / (stage.rounds - round), std::min(needed / 4, affordable));
      groups = static_cast<int>(std::clamp(share, 1.0, needed));
      affordable -= groups;
      errors = measure();

      needed = std::min(1 + groups * std::pow(3 * errors->noise / kTolerance, 2), kMostGroups);
      job.advance(1);
      if (errors->worst() + errors->noise < kTolerance) {
        rounds.clear();
        break;
      }
      shift.busy += busy.step(errors->rate / 2 - errors->shape);
      shift.quiet += quiet.step(errors->rate / 2 + errors->shape);
      shift.of_units += units.step(errors->of_units, data.rates());
      rounds.emplace_back(*errors, shift);
      move_to(1);
    }
    if (!rounds.empty()) std::tie(errors, shift) = average_of_later_half(rounds);
    move_to(1);
  }
  if (!errors) return {};
  if (network.values() == learned) return warning_for(*errors);

  // Scale the shift back if it costs too much held-out likelihood. The cost grows with the square
  // of the shift, and only its part beyond one standard error counts.
  Validator validator(network, set, false, communicator, job);
  if (!validator.has_frames()) return warning_for(*errors);
  const HeldOutScore shifted = validator.score();
  move_to(0);
  const HeldOutScore plain = validator.score();
  const double cost = plain.total() - shifted.total() - plain.error_against(shifted);
  const double most = kMostCost * entropy(data.rates());
  move_to(cost > most ? std::sqrt(most / cost) : 1);
  return warning_for(cost > most ? measure() : *errors);
}

}  // namespace trbm::core
