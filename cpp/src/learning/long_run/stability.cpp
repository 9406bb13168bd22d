#include "learning/long_run/stability.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "learning/update/coordinates.hpp"
#include "support/random.hpp"
#include "trbm/training.hpp"

namespace trbm::core {
namespace {

using Eigen::ArrayXd;
using Eigen::ArrayXf;

/// The sizes at which a disturbance that began at about 1 has died out or exploded.
constexpr float kDiedOut = 1e-4F, kExploded = 1e8F;
/// Beats between lasting oscillations can raise a column's power by this much without any growth.
constexpr double kLeastGrowthOfPower = 2;
constexpr double kLongestTrial = 4000, kMostTrialWork = 2e10;

bool feeds_back(const Link& link) {
  return link.source == Side::visible && link.target == Side::visible;
}

/// A tracker clips what its dense links read, so they cannot hold back an own link that grows. The
/// own link must therefore be stable both jointly with them and alone.
enum class Feedback : std::uint8_t { joint, alone };

/// Each column's own weights, without the trailing zeros. One long season among many columns would
/// otherwise make them all as costly.
std::vector<ArrayXf> own_weights_by_column(const Network& network) {
  std::vector<ArrayXf> weights(network.n_visible());
  const Link* own = network.layout().own();
  for (int i = 0; own != nullptr && i < network.n_visible(); ++i) {
    weights[i] = without_trailing_zeros(array_of(network[own->matrix]).col(i));
  }
  return weights;
}

/// The free response of the linear autoregression, from a random past.
class Disturbance final : public Past {
 public:
  Disturbance(const Network& network, Feedback feedback)
      : network_(network),
        feedback_(feedback),
        ring_(network.layout().memory + 2, network.n_visible()),
        recent_(Eigen::ArrayXf::Zero(network.n_visible())),
        recent_weights_(recent_),
        own_(own_weights_by_column(network)) {
    for (const TrackedColumn& column : network.tracking().columns)
      recent_weights_[column.place] = column.predictors.back().recent_weight;
    for (int t = 0; t < ring_.rows(); ++t) {
      for (const auto& group : network.columns().groups()) {
        if (!group->kind().is_real) continue;
        for (const int i : group->places()) {
          ring_.all().row(t)[i] = static_cast<float>(2 * uniform(derive(0, t, i)) - 1);
        }
      }
    }
    by_column_ = array_of(ring_.all()).colwise().reverse().replicate(2, 1);
  }

  ConstRows lagged(Side /*side*/, int lag) const override {
    return ring_.all().slice((now_ + ring_.rows() - lag) % ring_.rows(), 1);
  }
  std::int64_t time(int /*frame*/) const override { return kMaxLag; }

  /// The size of each column's next step.
  const ArrayXf& advance() {
    const Rows next = ring_.all().slice(now_, 1);
    const int newest = ring_.rows() - now_;
    for (int i = 0; i < next.cols; ++i)
      next.data[i] = (by_column_.col(i).segment(newest, own_[i].size()) * own_[i]).sum();
    for (const Link& link : network_.layout().links) {
      if (feeds_back(link) && !link.is_own && feedback_ == Feedback::joint)
        link.form->add_to(link, network_[link.matrix], *this, next);
    }
    scale_columns(next, next, network_.columns().real_mask());
    row_of(next, 0) += recent_weights_ * recent_;
    recent_ += static_cast<float>(RunningLevel::kRecentGain) * (row_of(next, 0) - recent_);
    sizes_ = (row_of(next, 0) - row_of(lagged(Side::visible, 1), 0)).abs();
    for (const int row : {newest - 1, newest - 1 + ring_.rows()})
      by_column_.row(row) = row_of(next, 0);
    now_ = (now_ + 1) % ring_.rows();
    return sizes_;
  }

 private:
  const Network& network_;
  Feedback feedback_;
  Buffer ring_;
  Eigen::ArrayXXf by_column_;  ///< The ring reversed and stored twice, so that lags are contiguous.
  ArrayXf recent_, recent_weights_, sizes_;
  std::vector<ArrayXf> own_;
  int now_ = 0;
};

/// The frames until a disturbance explodes or has been watched for long enough; 0 if it dies out.
int frames_to_watch(const Network& network, Feedback feedback, Job& job) {
  const int reach = network.layout().memory;
  const double affordable = kMostTrialWork / static_cast<double>(network.layout().size);
  const int most = 8 * reach + static_cast<int>(std::min(kLongestTrial, affordable));
  Disturbance disturbance(network, feedback);
  for (int t = 0, quiet = 0; t < most; ++t) {
    const float size = disturbance.advance().maxCoeff();
    if (!(size < kExploded)) return std::max(t, 4);
    quiet = size < kDiedOut ? quiet + 1 : 0;
    if (quiet > reach) return 0;
    job.poll();
  }
  return most;
}

/// The damping that each column needs; 0 for one that does not grow.
ArrayXf excess_growth(const Network& network, Job& job) {
  const int n = network.n_visible();
  const bool can_grow = network.columns().any(&UnitKind::is_real) &&
                        std::ranges::any_of(network.layout().links, feeds_back);
  ArrayXf rates = ArrayXf::Zero(n);
  const auto watch = [&](Feedback feedback) {
    const int quarter = frames_to_watch(network, feedback, job) / 4;
    if (quarter == 0) return;
    Disturbance disturbance(network, feedback);
    Eigen::ArrayX4d powers = Eigen::ArrayX4d::Constant(n, 4, kDiedOut * kDiedOut * quarter);
    for (int t = 0; t < 4 * quarter; ++t) {
      powers.col(t / quarter) += widened(disturbance.advance()).square().min(1e60);
      job.poll();
    }
    // The rate is the measured growth per frame, plus a margin that keeps the roots inside the unit
    // circle.
    const ArrayXd growth = powers.col(3) / powers.col(1);
    rates =
        (growth < kLeastGrowthOfPower).select(0, (1 + growth.log()) / (4 * quarter)).cast<float>();
  };
  job.parallel_for(can_grow ? 1 : 0, [&](std::size_t, int) {
    if (network.layout().has_tracker()) watch(Feedback::alone);
    if (rates.isZero(0)) watch(Feedback::joint);
  });
  return rates;
}

/// Makes each column forget faster, by its rate per frame. Equal rates shrink every root of the
/// system by exp(-rate). The hiddens' distribution stays as it was.
void damp(Network& network, const ArrayXf& rates, Job& job) {
  Coordinates coordinates(network, nullptr, job);
  coordinates.shift_twins(network, 1);
  for (const Link& link : network.layout().links) {
    const Rows matrix = link.matrix.in(network.values());
    for (int row = 0; row < matrix.rows && feeds_back(link); ++row) {
      if (!link.is_own && network.columns().real_mask().data[row] == 0) continue;
      row_of(matrix, row) *= (-static_cast<float>(link.is_own ? row + 1 : link.lag) * rates).exp();
    }
  }
  // The recent mean is a sum over all lags, and this is the total of their damped weights.
  const auto gain = static_cast<float>(RunningLevel::kRecentGain);
  const Rows recent = network.layout().tracker.recent_weight.in(network.values());
  for (int row = 0; row < recent.rows; ++row)
    row_of(recent, row) *= gain / (rates.exp() - 1 + gain);
  const Rows shorter = network.layout().tracker.own_short.in(network.values());
  for (int row = 0, k = 0, lag = 1; row < shorter.rows; ++row, ++lag) {
    if (lag > kShortOrders[k]) {
      lag = 1;
      ++k;
    }
    row_of(shorter, row) *= (-static_cast<float>(lag) * rates).exp();
  }
  coordinates.shift_twins(network);
  network.refresh();
  network.refresh_tracking();
}

}  // namespace

bool is_stable(const Network& network, Job& job) { return excess_growth(network, job).isZero(0); }

void stabilise(Network& network, Job& job) {
  // Damping some columns need not move a root as far as damping all. So each round goes further,
  // and the later ones damp all columns alike, which is sure to shrink every root.
  constexpr int kSelectiveRounds = 9, kMostRounds = 36;
  for (int round = 0; round < kMostRounds; ++round) {
    ArrayXf rates = excess_growth(network, job);
    if (rates.isZero(0)) return;
    if (round >= kSelectiveRounds)
      rates = rates.maxCoeff() * row_of(network.columns().real_mask(), 0);
    damp(network, std::pow(1.5F, static_cast<float>(round % kSelectiveRounds)) * rates, job);
  }
  throw Diverged("the links among the real columns could not be made stable; use fewer lags");
}

}  // namespace trbm::core
