#include "learning/optimiser.hpp"

#include <cmath>

namespace trbm::core {
namespace {

constexpr float kParameterLimit = 1e4F;
constexpr float kLargestLogVariance = 20;
constexpr double kSecondDecay = 0.999;

}  // namespace

Optimiser::Optimiser(Network& network, const Settings& settings, Moments& moments,
                     const Eigen::ArrayXf& variance_floors, std::span<const PatchyColumn> patchy)
    : network_(&network),
      settings_(settings),
      moments_(&moments),
      log_floors_(variance_floors.max(kVarianceFloor).log()),
      column_rates_(1, network.n_visible()),
      column_link_decays_(1, network.n_visible()),
      presences_(Eigen::ArrayXd::Ones(network.n_visible())) {
  for (const auto& [column, presence] : patchy) presences_[column] = presence;
  // Decay follows the evidence, or Adam would soon erase a column that some data lacks.
  row_of(column_link_decays_.all(), 0) =
      static_cast<float>(*settings.link_weight_decay) * presences_.cast<float>() +
      presences_.unaryExpr(&patchy_penalty).cast<float>();
  if (moments.first.size() > 0) return;
  moments.first.setZero(network.layout().size);
  if (settings.optimizer == Optimizer::adam) moments.second.setZero(network.layout().size);
}

void Optimiser::begin(double pace, double frames) {
  const auto steps = static_cast<double>(++moments_->steps);
  const double decay = settings_.momentum;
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
  const auto variances = row_of(network_->precision(), 0).inverse();
  if (adam) {
    row_of(column_rates_.all(), 0) = variances.sqrt();
  } else {
    row_of(column_rates_.all(), 0) = variances;
  }
}

void Optimiser::apply(const Region& region, ConstRows sum) {
  const Layout& layout = network_->layout();
  const bool of_link = region.link != nullptr;
  kernels::Step step = step_;
  step.rate *=
      static_cast<float>(of_link ? *settings_.link_learning_rate : *settings_.learning_rate);
  if (of_link) step.l2 = static_cast<float>(*settings_.link_weight_decay);

  if (region.slot == &layout.log_variance) {
    ascend(region, sum, step);
    auto log_variance = row_of(region.in(network_->values()), 0);
    if (log_variance.maxCoeff() > kLargestLogVariance) diverged_ = true;
    log_variance =
        log_variance.max(log_floors_.segment(region.col, region.cols)).min(kLargestLogVariance);
  } else if (region.slot == &layout.weights) {
    // The penalties are on W / stddev, as the steps are.
    for (int i = 0; i < region.rows; ++i) {
      const float precision = network_->precision().data[region.row + i];
      const auto presence = static_cast<float>(presences_[region.row + i]);
      kernels::Step row_step = step;
      row_step.rate *= column_rates_.all().data[region.row + i];
      row_step.l2 = static_cast<float>(*settings_.weight_decay) * precision * presence;
      row_step.l1 = static_cast<float>(settings_.l1) * std::sqrt(precision) * presence;
      ascend(region.some_rows(i, 1), sum.slice(i, 1), row_step);
    }
    network_->refresh(region.row, region.rows);
  } else {
    if (region.target == Layer::visible && layout.shape.gaussian) {
      step.column_rates = column_rates_.all().data + region.col;
      if (of_link) {
        step.l2 = 0;
        step.column_l2 = column_link_decays_.all().data + region.col;
      }
    }
    const bool from_visibles =
        of_link && region.link->source == Layer::visible && !region.slot->is_vector;
    from_visibles ? ascend_around_patchy(region, sum, step) : ascend(region, sum, step);
  }
}

void Optimiser::ascend_around_patchy(const Region& region, ConstRows sum,
                                     const kernels::Step& step) {
  int done = 0;
  const auto ascend_until = [&](int end, const kernels::Step& with) {
    ascend(region.some_rows(done, end - done), sum.slice(done, end - done), with);
    done = end;
  };
  for (int i = 0; i < region.rows; ++i) {
    const double presence = presences_[region.row + i];
    if (presence == 1) continue;
    ascend_until(i, step);
    kernels::Step penalised = step;
    penalised.l2 += static_cast<float>(patchy_penalty(presence));
    ascend_until(i + 1, penalised);
  }
  ascend_until(region.rows, step);
}

void Optimiser::ascend(const Region& region, ConstRows sum, const kernels::Step& step) {
  const Rows second = moments_->second.size() > 0 ? region.in(moments_->second) : Rows{};
  if (!ops().ascend(region.in(network_->values()), sum, region.in(moments_->first), second, step)) {
    diverged_ = true;
  }
}

}  // namespace trbm::core
