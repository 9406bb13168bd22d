#include "learning/update/optimiser.hpp"

#include <algorithm>
#include <cmath>

namespace trbm::core {
namespace {

constexpr float kParameterLimit = 1e4F;
constexpr double kSecondDecay = 0.999;
/// The step size of the part of the own link that all binary columns share, over that of the links.
/// It can be larger because its gradient is summed over the columns.
constexpr float kSharedOwnRate = 5;
/// The penalty on the links from tracked columns to the hiddens, over that on other links. Through
/// them the hiddens shift the next residual, which gains little one step ahead, and a small error
/// in that shift adds up over a long forecast.
constexpr float kTrackedLinkPenalty = 20;

}  // namespace

Optimiser::Optimiser(Network& network, const Settings& settings, OptimiserState& state,
                     const LossWeights& loss_weights, int own_lags)
    : network_(&network),
      settings_(settings),
      state_(&state),
      own_lags_(network.layout().own() != nullptr ? std::min(own_lags, network.layout().own()->lag)
                                                  : 0),
      column_rates_(1, network.n_visible()),
      column_link_decays_(1, network.n_visible()),
      own_rates_(1, network.n_visible()),
      own_decays_(1, network.n_visible()),
      location_rates_(1, network.n_visible()),
      binary_(network.n_visible()),
      presence_(loss_weights.presence()) {
  for (int i = 0; i < binary_.size(); ++i)
    binary_[i] = network.columns().is(i, Unit::binary) ? 1 : 0;
  // Weight decay is scaled by the share of frames in which a column is observed. Otherwise Adam
  // would soon erase the weights of a column that some data lacks.
  row_of(column_link_decays_.all(), 0) =
      static_cast<float>(*settings.link_weight_decay) * presence_;
  row_of(own_decays_.all(), 0) = static_cast<float>(*settings.link_weight_decay) *
                                 (1 - row_of(network.columns().real_mask(), 0));
  if (state.first.size() > 0) return;
  state.first.setZero(network.layout().size);
  if (settings.optimizer == Optimizer::adam) state.second.setZero(network.layout().size);
}

void Optimiser::begin(double pace, double frames) {
  const auto steps = static_cast<double>(++state_->steps);
  const double decay = *settings_.momentum;
  const bool adam = settings_.optimizer == Optimizer::adam;
  // The kernel keeps a decaying sum of gradients, which Adam turns into an unbiased mean.
  if (adam) pace *= (1 - decay) / (1 - std::pow(decay, steps));
  step_ = {.gradient_scale = static_cast<float>(1 / frames),
           .rate = static_cast<float>(pace),
           .first_decay = static_cast<float>(decay),
           .second_decay = static_cast<float>(kSecondDecay),
           .second_correction = static_cast<float>(1 / (1 - std::pow(kSecondDecay, steps))),
           .limit = kParameterLimit};
  // A copy, since variances change during the update. Adam divides the gradient's own 1 / stddev
  // out.
  const auto variances = row_of(network_->columns().precisions(), 0).inverse();
  if (adam) {
    row_of(column_rates_.all(), 0) = variances.sqrt();
  } else {
    row_of(column_rates_.all(), 0) = variances;
  }
  row_of(location_rates_.all(), 0) = row_of(column_rates_.all(), 0);
  for (const TrackedColumn& column : network_->tracking().columns)
    location_rates_.all().data[column.place] = 0;
  if (own_lags_ > 0) {
    // Neighbouring lags of a column that is not binary are correlated, so their steps add up.
    // Divide them by the number of lags.
    const float share = 1 / static_cast<float>(own_lags_);
    row_of(own_rates_.all(), 0) =
        row_of(location_rates_.all(), 0) * (share + (1 - share) * binary_);
  }
}

void Optimiser::apply(const Region& region, ConstRows sum) {
  const bool of_link = region.link != nullptr;
  kernels::Step step = step_;
  step.rate *=
      static_cast<float>(of_link ? *settings_.link_learning_rate : *settings_.learning_rate);
  if (region.slot == &network_->layout().weights) return ascend_weights(region, sum, step);
  if (of_link && region.link->is_own) {
    const int lags = std::min(region.rows, own_lags_ - region.row);
    if (lags > 0) ascend_own(region.some_rows(0, lags), sum.slice(0, lags), step);
    return;
  }
  if (region.slot->of_labels) {
    // A prior on the length of a label's vector, whatever its width.
    if (!region.slot->is_vector)
      step.l2 = static_cast<float>(*settings_.weight_decay * region.cols / 4);
    return ascend(region, sum, step);
  }
  for (const auto& group : network_->columns().groups()) {
    if (region.slot != &group->slot()) continue;
    ascend(region, sum, step);
    if (!group->constrain(region.slot->in(network_->values()), region.col, region.cols)) {
      diverged_ = true;
    }
    return;
  }
  if (region.target == Side::visible) {
    step.column_rates =
        (of_link && region.link->sets_location ? location_rates_ : column_rates_).all().data +
        region.col;
    if (of_link) step.column_l2 = column_link_decays_.all().data + region.col;
  } else if (of_link) {
    step.l2 = static_cast<float>(*settings_.link_weight_decay);
    if (region.link->source == Side::visible && network_->layout().has_tracker())
      return ascend_from_tracked(region, sum, step);
  }
  ascend(region, sum, step);
}

void Optimiser::ascend_from_tracked(const Region& region, ConstRows sum,
                                    const kernels::Step& step) {
  for (int i = 0; i < region.rows; ++i) {
    kernels::Step own = step;
    if (network_->columns().real_mask().data[region.row + i] != 0) own.l2 *= kTrackedLinkPenalty;
    ascend(region.some_rows(i, 1), sum.slice(i, 1), own);
  }
}

/// The penalties are on W / stddev, as the steps are.
void Optimiser::ascend_weights(const Region& region, ConstRows sum, const kernels::Step& step) {
  for (int i = 0; i < region.rows; ++i) {
    const int unit = region.row + i;
    const float gain = network_->columns().precisions().data[unit];
    kernels::Step own = step;
    own.rate *= column_rates_.all().data[unit];
    own.l2 = static_cast<float>(*settings_.weight_decay) * gain * presence_[unit];
    own.l1 = static_cast<float>(settings_.l1) * std::sqrt(gain) * presence_[unit];
    ascend(region.some_rows(i, 1), sum.slice(i, 1), own);
  }
  network_->refresh(region.row, region.rows);
}

/// Each lag's weights are a part that the region's binary columns share, plus differences that
/// decay. The shared part needs no moments of its own: they are the sums of the columns'. Real
/// columns start from their own regressions, and do not decay.
void Optimiser::ascend_own(const Region& region, ConstRows sum, kernels::Step step) {
  step.column_rates = own_rates_.all().data + region.col;
  step.column_l2 = own_decays_.all().data + region.col;
  const auto shares = binary_.segment(region.col, region.cols);
  const float count = shares.sum();
  if (count == 0) return ascend(region, sum, step);
  const auto of_sharers = [&](Eigen::VectorXf& flat) -> Eigen::ArrayXXf {
    return array_of(region.in(flat)).rowwise() * shares.transpose();
  };
  auto weights = array_of(region.in(network_->values())).matrix();
  Eigen::ArrayXf shared = of_sharers(network_->values()).rowwise().sum() / count;
  weights -= shared.matrix() * shares.matrix().transpose();
  ascend(region, sum, step);

  const Eigen::ArrayXXf firsts = of_sharers(state_->first);
  const Eigen::ArrayXf total = firsts.rowwise().sum();
  Eigen::ArrayXf spread = Eigen::ArrayXf::Constant(region.rows, count);
  if (state_->second.size() > 0) {
    // If the columns' gradients are correlated, as in a burst, the variance of their sum exceeds
    // the sum of their second moments. That only does harm where the steps of many lags add up.
    const float together = std::clamp(total.square().sum() / (firsts.square().sum() + 1e-30F), 1.F,
                                      static_cast<float>(own_lags_));
    spread = together * step.second_correction * of_sharers(state_->second).rowwise().sum();
    spread = spread.sqrt() + 1e-8F;
  }
  shared += kSharedOwnRate * step.rate * total / spread;
  weights += shared.matrix() * shares.matrix().transpose();
}

void Optimiser::ascend(const Region& region, ConstRows sum, const kernels::Step& step) {
  const Rows second = state_->second.size() > 0 ? region.in(state_->second) : Rows{};
  if (!ops().ascend(region.in(network_->values()), sum, region.in(state_->first), second, step)) {
    diverged_ = true;
  }
}

}  // namespace trbm::core
