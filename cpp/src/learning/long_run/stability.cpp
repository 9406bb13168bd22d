#include "learning/long_run/stability.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "learning/update/coordinates.hpp"
#include "support/random.hpp"

namespace trbm::core {
namespace {

using Eigen::ArrayXd;
using Eigen::ArrayXf;

constexpr float kNearOne = 1e-4F;
/// Of a disturbance that began at about 1.
constexpr float kDiedOut = 1e-4F, kExploded = 1e8F;
/// Beats between lasting oscillations can raise a column's power by this much without any growth.
constexpr double kLeastGrowthOfPower = 2;
constexpr double kLongestTrial = 4000, kMostTrialWork = 2e10;

bool feeds_back(const Link& link) {
  return link.source == Side::visible && link.target == Side::visible;
}

/// 1 or 0, for each column.
ArrayXf anchored_columns(const Network& network) {
  const Link* own = network.layout().own();
  if (own == nullptr) return ArrayXf::Zero(network.n_visible());
  const ArrayXf sums = array_of(network[own->matrix]).colwise().sum();
  return ((sums - 1).abs() < kNearOne).cast<float>() * row_of(network.columns().followers(), 0);
}

/// The linear system, left to itself after a random past.
class Disturbance final : public Past {
 public:
  explicit Disturbance(const Network& network)
      : network_(network),
        anchored_(anchored_columns(network)),
        ring_(network.layout().reach[Side::visible] + 1, network.n_visible()) {
    for (int t = 0; t < ring_.rows(); ++t) {
      for (const auto& group : network.columns().groups()) {
        if (!group->kind().follows_field) continue;
        for (const int i : group->places()) {
          ring_.all().row(t)[i] = static_cast<float>(2 * uniform(derive(0, t, i)) - 1);
        }
      }
    }
  }

  ConstRows lagged(Side /*side*/, int lag) const override {
    return ring_.all().slice((now_ + ring_.rows() - lag) % ring_.rows(), 1);
  }
  std::int64_t time(int /*frame*/) const override { return kMaxLag; }

  /// The size of each column's next value, or of its step if it is anchored.
  const ArrayXf& advance() {
    const Rows next = ring_.all().slice(now_, 1);
    write_feedback(network_, *this, next);
    sizes_ = (row_of(next, 0) - anchored_ * row_of(lagged(Side::visible, 1), 0)).abs();
    now_ = (now_ + 1) % ring_.rows();
    return sizes_;
  }

 private:
  const Network& network_;
  ArrayXf anchored_, sizes_;
  Buffer ring_;
  int now_ = 0;
};

/// The frames until a disturbance explodes or has been watched for long enough; 0 if it dies out.
int frames_to_watch(const Network& network, Job& job) {
  const int reach = network.layout().reach[Side::visible];
  const double affordable = kMostTrialWork / static_cast<double>(network.layout().size);
  const int most = 8 * reach + static_cast<int>(std::min(kLongestTrial, affordable));
  Disturbance disturbance(network);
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
  const bool can_grow = network.columns().any(&UnitKind::follows_field) &&
                        std::ranges::any_of(network.layout().links, feeds_back);
  ArrayXf rates = ArrayXf::Zero(n);
  job.parallel_for(can_grow ? 1 : 0, [&](std::size_t, int) {
    const int quarter = frames_to_watch(network, job) / 4;
    if (quarter == 0) return;
    Disturbance disturbance(network);
    Eigen::ArrayX4d powers = Eigen::ArrayX4d::Constant(n, 4, kDiedOut * kDiedOut * quarter);
    for (int t = 0; t < 4 * quarter; ++t) {
      powers.col(t / quarter) += widened(disturbance.advance()).square().min(1e60);
      job.poll();
    }
    // One more than the logarithm leaves the roots clear of the unit circle.
    const ArrayXd growth = powers.col(3) / powers.col(1);
    rates =
        (growth < kLeastGrowthOfPower).select(0, (1 + growth.log()) / (4 * quarter)).cast<float>();
  });
  return rates;
}

/// One source's weights at one lag, for each target.
struct LagWeights {
  float* values;
  int lag;
};

/// `lags` go from the longest down. The weights from an anchored source are those of its steps,
/// which are their sums from each lag back; the sum over all lags stays.
void damp_weights(const std::vector<LagWeights>& lags, const ArrayXf& rates,
                  const ArrayXf& anchored) {
  ArrayXf sum = ArrayXf::Zero(rates.size()), lost = sum;
  for (const LagWeights& one : lags) {
    auto weights = ArrayXf::Map(one.values, rates.size());
    sum += weights;
    const float age = &one == &lags.back() ? 0 : static_cast<float>(one.lag - 1);
    const ArrayXf lost_before = std::exchange(lost, sum * (1 - (-age * rates).exp()));
    weights = (anchored > 0)
                  .select(weights - (lost - lost_before),
                          weights * (-static_cast<float>(one.lag) * rates).exp());
  }
}

}  // namespace

void write_feedback(const Network& network, const Past& past, Rows out) {
  set_zero(out);
  for (const Link& link : network.layout().links) {
    if (feeds_back(link)) link.form->add_to(link, network[link.matrix], past, out);
  }
  scale_columns(out, out, network.columns().followers());
}

void damp(Network& network, const ArrayXf& rates, Job& job) {
  const Layout& layout = network.layout();
  const ArrayXf anchored = anchored_columns(network);
  Coordinates coordinates(network, nullptr, job);
  coordinates.shift_twins(network, 1);
  std::vector<LagWeights> lags;
  if (const Link* own = layout.own()) {
    for (int lag = own->lag; lag > 0; --lag) {
      lags.push_back({own->matrix.in(network.values()).row(lag - 1), lag});
    }
    damp_weights(lags, rates, anchored);
  }
  for (int source = 0; source < network.n_visible(); ++source) {
    if (network.columns().followers().data[source] == 0) continue;
    lags.clear();
    for (const Link& link : layout.links) {
      if (!feeds_back(link) || link.is_own) continue;
      lags.push_back({link.matrix.in(network.values()).row(source), link.lag});
    }
    damp_weights(lags, rates, ArrayXf::Constant(rates.size(), anchored[source]));
  }
  coordinates.shift_twins(network);
  network.refresh();
}

bool is_stable(const Network& network, Job& job) { return excess_growth(network, job).isZero(0); }

void stabilise(Network& network, Job& job) {
  // Damping some columns need not move a root as far as damping all, so each round goes further.
  float stride = 1;
  for (int round = 0; round < 18; ++round, stride *= 1.5F) {
    const ArrayXf rates = excess_growth(network, job);
    if (rates.isZero(0)) return;
    damp(network, stride * rates, job);
  }
}

}  // namespace trbm::core
