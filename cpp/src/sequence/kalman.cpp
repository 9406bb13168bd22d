#include "sequence/kalman.hpp"

#include <numbers>

#include "rbm/linearisation.hpp"
#include "sequence/online.hpp"
#include "support/linear_algebra.hpp"

namespace trbm::core {
namespace {

using Eigen::ArrayXd;
using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;
using Eigen::placeholders::all;

constexpr int kMostUnits = 4096;
/// A covariance costs the cube of its width. So a table with more than kWidestGroup columns that
/// vary is split into groups whose errors count as independent, narrower ones the wider it is.
constexpr int kWidestGroup = 256, kNarrowestGroup = 16;
/// The most unknowns in the filter's state. Older ones are fixed at their means.
constexpr Index kMostCarried = 768;
/// The same limit for when the oldest is more than kNearOwnLags back and only the own link reads
/// it.
constexpr Index kMostCarriedFar = 96;
constexpr int kNearOwnLags = 8;
/// The most doubles stored for the backward pass, unless they belong to fewer than this many
/// frames.
constexpr Index kMostWaiting = 1 << 25, kFewestWaiting = 32;
constexpr int kMostHiddensCarried = 128;  // With more, their uncertainty is not passed on.
/// In standard deviations. A larger innovation has its variance inflated, so that an outlier in one
/// column does not move the fills of the others.
constexpr double kLargestSurprise = 8;
constexpr double kJitter = 1e-9;
/// A column that was constant in training counts as known while its standard deviation is below
/// this.
constexpr double kStillConstant = 1e-2;
constexpr double kForgottenVariance = 1e-6;

bool carries_hiddens(const Network& network) {
  return !network.layout().has_tracker() &&
         network.layout().reach[Side::hidden] <= kMostHiddensCarried / network.n_hidden();
}

/// MacKay's probit approximation: E[sigmoid(x)] is close to sigmoid(E[x] · damping(Var[x])).
ArrayXd damping(const ArrayXd& variance) {
  return (1 + std::numbers::pi / 8 * variance.max(0)).rsqrt();
}

/// Visible units whose errors are modelled jointly, and the Kalman filter over their missing past.
struct Group {
  bool is_idle;  ///< Whether they were constant in training.
  std::vector<int> units{};
  LinearChain chain{};
  std::int64_t oldest_carried = 0;
};

/// Columns that were constant in training are set apart, so that they do not split the others.
std::vector<Group> groups_of(const Network& network) {
  std::vector<bool> is_idle(network.n_visible());
  for (const TrackedColumn& column : network.tracking().columns) {
    is_idle[column.place] = column.settings.largest_deviation == 0;
  }
  std::vector<Group> groups;
  for (const bool idle : {false, true}) {
    const auto count = static_cast<int>(std::ranges::count(is_idle, idle));
    const int width =
        idle ? kNarrowestGroup
             : std::max(kWidestGroup * kWidestGroup / std::max(count, 1), kNarrowestGroup);
    const int parts = (count + width - 1) / width, first = static_cast<int>(groups.size());
    groups.resize(first + parts, {idle});
    for (int unit = 0, rank = 0; unit < network.n_visible(); ++unit) {
      if (is_idle[unit] == idle) groups[first + rank++ * parts / count].units.push_back(unit);
    }
  }
  return groups;
}

class KalmanSmoother {
 public:
  /// Finishes the smoothing of a chain's frames before the given time, and releases them.
  using Settle = FunctionRef<void(LinearChain&, std::int64_t)>;

  /// `write` gets the missing entries of constant columns, which never enter a chain.
  KalmanSmoother(const Cursor& start, const Evidence& evidence, Key seed,
                 LinearChain::Moments write)
      : evidence_(evidence),
        seed_(seed),
        write_(write),
        network_(start.network()),
        n_visible_(network_.n_visible()),
        n_hidden_(network_.n_hidden()),
        cursor_(network_, 1),
        lineariser_(network_),
        up_(widened(array_of(network_.up()))),
        values_(1, n_visible_),
        groups_(groups_of(network_)) {
    cursor_.branch_from(start, 0);
    for (const Link& link : network_.layout().links)
      near_ = std::max(near_, link.is_own ? 0 : link.lag);
  }

  void run(Settle settle) {
    const auto is_certain = [](const Group& group) { return group.chain.unknowns().empty(); };
    while (cursor_.time() < evidence_.end) {
      evidence_.read(cursor_);
      if (cursor_.missing() == 0 && std::ranges::all_of(groups_, is_certain)) {
        pass_frame(cursor_);
      } else {
        step();
        settle_due(settle);
      }
      evidence_.job.poll();
    }
  }

 private:
  bool is_tracked() const { return network_.layout().has_tracker(); }
  int reach(Side side) const {
    return side == Side::visible && is_tracked() ? network_.layout().memory
                                                 : network_.layout().reach[side];
  }
  int age(const Unknown& unknown) const { return static_cast<int>(cursor_.time() - unknown.time); }

  void step() {
    std::vector<MatrixXd> slopes;
    slopes.reserve(groups_.size());
    for (const Group& group : groups_) slopes.push_back(link_slopes(group.chain));
    std::vector<MatrixXd> gains;
    const Linearisation& moments = linearise(slopes, gains);
    VectorXd mean = moments.mean;
    MatrixXd covariance = moments.covariance;
    if (is_tracked()) convert_to_values(mean, covariance, gains);
    copy(values_.all(), cursor_.frame());
    for (std::size_t g = 0; g < groups_.size(); ++g)
      observe(groups_[g], mean, covariance, gains[g]);
    for (const Group& group : groups_) record(group.chain);
    add_hiddens(slopes.front().rightCols(n_hidden_));
    cursor_.advance_with(values_.all(), Unobserved::filled);
    for (Group& group : groups_) forget(group);
  }

  void settle_due(Settle settle) {
    const std::int64_t now = cursor_.time();
    Index waiting = 0;
    for (const Group& group : groups_) waiting += group.chain.waiting_size();
    for (Group& group : groups_) {
      const std::int64_t first = group.chain.first_waiting(now);
      const auto [horizon, block] = evidence_.horizon_and_block(first);
      if (group.chain.unknowns().empty()) {
        settle(group.chain, now);
      } else if (now >= horizon) {
        settle(group.chain, block);
      } else if (waiting > kMostWaiting && now - first >= kFewestWaiting) {
        settle(group.chain, (first + now) / 2);
      }
    }
  }

  /// The derivatives of a_t and b_t, side by side, by each unknown.
  MatrixXd link_slopes(const LinearChain& chain) const {
    MatrixXd slopes = MatrixXd::Zero(n_visible_ + n_hidden_, chain.mean().size());
    for (Index k = 0; const Unknown& unknown : chain.unknowns()) {
      add_slopes(network_, unknown.side, unknown.unit, age(unknown), slopes.col(k++));
    }
    return slopes.transpose();
  }

  /// Returns the frame's mean and covariance, and writes to `gains` the Jacobian of that mean by
  /// each group's unknowns. The hiddens' inputs are uncertain too. A small model is averaged over
  /// that uncertainty, and a large one uses damping().
  const Linearisation& linearise(const std::vector<MatrixXd>& slopes,
                                 std::vector<MatrixXd>& gains) {
    const Linearisation* moments =
        lineariser_.is_exact()
            ? nullptr
            : &lineariser_.sample(next_rbm(cursor_), derive(seed_, cursor_.time()));
    std::vector<MatrixXd> fields;
    MatrixXd spread = MatrixXd::Zero(n_hidden_, n_hidden_);
    for (std::size_t g = 0; g < groups_.size(); ++g) {
      const MatrixXd& carried = groups_[g].chain.covariance();
      MatrixXd& direct = gains.emplace_back(slopes[g].leftCols(n_visible_));
      for (int i = 0; i < n_visible_ && moments != nullptr; ++i) {
        // In every kind, the mean's slope is gain · Var(v | h).
        direct.col(i) *= moments->noise[i] * network_.columns().precisions().data[i];
        if (!network_.columns().is(i, Unit::binary)) continue;
        const ArrayXd variance = slopes[g].col(i).transpose() * carried * slopes[g].col(i);
        direct.col(i) *= damping(variance)[0];
      }
      const MatrixXd& field =
          fields.emplace_back(slopes[g].rightCols(n_hidden_) + times(direct, up_));
      spread += times(field.transpose(), times(carried, field));
    }
    const VectorXd flatten =
        moments != nullptr ? damping(spread.diagonal()) : ArrayXd::Ones(n_hidden_);
    if (moments == nullptr) moments = &lineariser_.enumerate(next_rbm(cursor_), spread);
    for (std::size_t g = 0; g < groups_.size(); ++g) {
      gains[g] += times(fields[g], flatten.asDiagonal() * moments->cross);
    }
    return *moments;
  }

  /// Converts the moments and Jacobians of the residuals into those of the values, with the tail
  /// warp taken as linear. The smoother carries the variance that gaps add, so the tracker's rough
  /// estimate of it (`after_gap`) is divided out.
  void convert_to_values(VectorXd& mean, MatrixXd& covariance, std::vector<MatrixXd>& gains) {
    const Tracking& tracking = network_.tracking();
    const Expectations expected = cursor_.expected(0);
    VectorXd scales = VectorXd::Ones(n_visible_), locations = VectorXd::Zero(n_visible_);

    for (std::size_t c = 0; c < expected.size(); ++c) {
      const TrackedColumn& column = tracking.columns[c];
      const double scale = expected[c].scale / expected[c].after_gap * column.spread;
      scales[column.place] = scale * column.settings.noise;
      locations[column.place] = expected[c].location + scale * column.settings.factor_mean;
    }
    const auto convert = [&](MatrixXd rows) -> MatrixXd {
      tracking.factors.colour(rows);
      return rows * scales.asDiagonal();
    };
    mean = locations + convert(mean.transpose()).transpose();
    covariance = convert(convert(covariance).transpose());
    for (std::size_t g = 0; g < groups_.size(); ++g) {
      gains[g] = convert(gains[g]);
      add_location_gains(groups_[g].chain, gains[g]);
    }
  }

  void add_location_gains(const LinearChain& chain, MatrixXd& gains) const {
    for (Index k = 0; k < gains.rows(); ++k) {
      const Unknown& unknown = chain.unknowns()[k];
      for (const Link& link : network_.layout().links) {
        if (!link.sets_location || link.source != Side::visible || link.is_own ||
            link.lag != age(unknown))
          continue;
        gains.row(k).array() += widened(row_of(network_[link.matrix], unknown.unit) *
                                        row_of(network_.columns().real_mask(), 0))
                                    .transpose();
      }
      const auto tracked = network_.tracking().index_of(unknown.unit);
      if (!tracked) continue;
      const Eigen::ArrayXf& own = cursor_.tracker().own_weights(0, *tracked);
      if (age(unknown) <= own.size()) gains(k, unknown.unit) += own[age(unknown) - 1];
    }
  }

  /// The measurement update: adds a group's missing entries to its state, and conditions the state
  /// on the group's observed entries.
  void observe(Group& group, const VectorXd& mean, const MatrixXd& covariance,
               const MatrixXd& gains) {
    const Columns& columns = network_.columns();
    const MatrixXd& carried = group.chain.covariance();
    std::vector<float> leaks(n_visible_);
    for (std::size_t c = 0; c < cursor_.expected(0).size(); ++c) {
      leaks[network_.tracking().columns[c].place] = cursor_.expected(0)[c].leak;
    }
    LinearChain::Entries entries;
    std::vector<int> units, seen;
    for (const int i : group.units) {
      const bool is_exact =
          group.is_idle && std::sqrt(covariance(i, i)) < kStillConstant && gains.col(i).isZero(0);
      const Unknown unknown{cursor_.time(),
                            Side::visible,
                            i,
                            std::max(columns.lowest(i), -kLargestGuess),
                            std::min(columns.highest(i), kLargestGuess),
                            leaks[i]};
      if (!std::isnan(values_.all().data[i])) {
        if (!is_exact) seen.push_back(i);
      } else if (is_exact) {
        values_.all().data[i] = static_cast<float>(mean[i]);
        write_(unknown, mean[i], covariance(i, i));
      } else {
        units.push_back(i);
        entries.fresh.push_back(unknown);
      }
    }
    if (units.empty() && carried.size() == 0) return;
    units.insert(units.end(), seen.begin(), seen.end());
    entries.mean = mean(units);
    entries.gains = gains(all, units);
    entries.covariance = covariance(units, units);
    entries.covariance.diagonal() *= 1 + kJitter;
    entries.surprise.resize(std::ssize(seen));
    const ArrayXd from_gaps =
        times(carried, entries.gains).cwiseProduct(entries.gains).colwise().sum();
    for (Index k = 0; const int i : seen) {
      const auto tracked = network_.tracking().index_of(i);
      const float value = values_.all().data[i];
      const double surprise =
          (tracked ? columns.group_of(i).unwrap(i, value, mean[i]) : value) - mean[i];
      const Index place = std::ssize(entries.fresh) + k;
      entries.surprise[k++] = surprise;
      if (!tracked) continue;
      // Errors that are due to the gaps must not count toward the column's running scale.
      cursor_.tracker().set_after_gap(
          0, *tracked, static_cast<float>(std::sqrt(1 + from_gaps[place] / covariance(i, i))));
      const double excess = std::pow(surprise / kLargestSurprise, 2) - covariance(i, i);
      entries.covariance(place, place) += std::max(excess - from_gaps[place], 0.0);
    }
    group.chain.add(cursor_.time(), entries);
  }

  /// Writes the unknowns' means into the present frame and the past.
  void record(const LinearChain& chain) {
    for (Index k = 0; const Unknown& unknown : chain.unknowns()) {
      const auto mean = static_cast<float>(chain.mean()[k++]);
      if (age(unknown) == 0) {
        values_.all().data[unknown.unit] = mean;
      } else {
        cursor_.revise(unknown.side, age(unknown), unknown.unit, mean);
      }
    }
  }

  /// Only the first group's unknowns are passed on through the hiddens.
  void add_hiddens(const MatrixXd& bias_slopes) {
    if (reach(Side::hidden) == 0) return;
    const Rows visible = cursor_.next(Side::visible), hidden = cursor_.next(Side::hidden);
    copy(visible, values_.all());
    if (is_tracked()) {
      const auto seen = row_of(cursor_.observed(), 0);
      const auto fills = (1 - row_of(network_.columns().real_mask(), 0)) * row_of(visible, 0);
      row_of(visible, 0) = seen.isNaN().select(fills, seen);
      return next_rbm(cursor_).hidden_probabilities(visible, hidden);
    }
    next_rbm(cursor_).hidden_input(visible, hidden);

    LinearChain& chain = groups_.front().chain;
    MatrixXd slopes(chain.mean().size(), n_hidden_);
    slopes.topRows(bias_slopes.rows()) = bias_slopes;
    for (Index k = bias_slopes.rows(); k < slopes.rows(); ++k)
      slopes.row(k) = up_.row(chain.unknowns()[k].unit);
    const ArrayXd flatten =
        damping(times(chain.covariance(), slopes).cwiseProduct(slopes).colwise().sum());
    const ArrayXd means = (widened(row_of(hidden, 0)) * flatten).logistic();
    const VectorXd rates = means * (1 - means) * flatten;
    row_of(hidden, 0) = means.cast<float>();
    if (!carries_hiddens(network_) || slopes.rows() == 0) return;

    LinearChain::Entries entries{
        {}, means, {}, slopes * rates.asDiagonal(), MatrixXd::Zero(n_hidden_, n_hidden_)};
    for (int j = 0; j < n_hidden_; ++j)
      entries.fresh.push_back({cursor_.time(), Side::hidden, j, 0, 1});
    chain.add(cursor_.time(), entries);
  }

  /// Marginalises out the unknowns that no link reads any more, and the hiddens once their variance
  /// has died away.
  void forget(Group& group) {
    const std::vector<Unknown>& unknowns = group.chain.unknowns();
    const auto in_reach = [&](const Unknown& u) {
      return age(u) <= reach(u.side) && u.time >= group.oldest_carried;
    };
    for (Index n = 0; (n = std::ranges::count_if(unknowns, in_reach)) > kMostCarriedFar;) {
      const Unknown& oldest = *std::ranges::find_if(unknowns, in_reach);
      if (n <= kMostCarried && age(oldest) <= near_) break;
      group.oldest_carried = oldest.time + 1;
    }
    std::vector<Index> kept;
    bool matters = false;
    for (Index k = 0; k < std::ssize(unknowns); ++k) {
      if (!in_reach(unknowns[k])) continue;
      kept.push_back(k);
      matters |=
          unknowns[k].side == Side::visible || group.chain.covariance()(k, k) > kForgottenVariance;
    }
    if (!unknowns.empty()) group.chain.keep(matters ? kept : std::vector<Index>{});
  }

  const Evidence& evidence_;
  Key seed_;
  LinearChain::Moments write_;
  const Network& network_;
  int n_visible_, n_hidden_, near_ = kNearOwnLags;
  Cursor cursor_;
  Lineariser lineariser_;
  MatrixXd up_;
  Buffer values_;  ///< The present frame, with means where it is missing.
  std::vector<Group> groups_;
};

}  // namespace

bool suits_linearising(const Network& network) {
  return 4 * network.columns().n_real() >= network.n_columns() &&
         network.columns().embeddings().empty() && network.n_visible() <= kMostUnits &&
         (network.layout().has_tracker() || network.layout().has_link_from(Side::visible) ||
          carries_hiddens(network));
}

void smooth_linearised(const ImputeTask& task) {
  const auto read = [&](Cursor& cursor) {
    cursor.read(task.recording);
    task.job.advance(1);
  };
  const auto write = [&](const Unknown& unknown, double mean, double variance) {
    if (unknown.side == Side::visible)
      task.write(unknown.time, unknown.unit, mean, variance, unknown.leak);
  };
  const Evidence evidence{read, task.length(), task.lookahead, task.job};
  KalmanSmoother(Cursor(task.network, 1), evidence, task.seed, write)
      .run([&](LinearChain& chain, std::int64_t end) { chain.settle_moments(end, write); });
}

Corrections corrections_for(const Cursor& start, const Evidence& evidence, Key seed) {
  Corrections corrections;
  const auto keep = [&](Correction one) {
    corrections[one.unknowns.back().time].push_back(std::move(one));
  };
  KalmanSmoother(start, evidence, seed, [](const Unknown&, double, double) {
  }).run([&](LinearChain& chain, std::int64_t end) { chain.settle_corrections(end, keep); });
  return corrections;
}

}  // namespace trbm::core
