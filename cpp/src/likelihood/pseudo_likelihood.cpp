#include "likelihood/pseudo_likelihood.hpp"

#include <algorithm>
#include <cmath>

#include "support/logistic.hpp"

namespace trbm::core {
namespace {

// Given the other entries, a Gaussian one is a mixture of normals of one width. In units of that
// width, a grid of this step integrates any such mixture to 2 exp(-2 pi² / step²) = 7e-6.
constexpr double kStep = 1.25;
constexpr double kNegligible = 13;  // Points this many nats below the highest are skipped.
constexpr double kTail = 5;         // The grid reaches this far past the outermost normal.

}  // namespace

PseudoLikelihood::PseudoLikelihood(const Network& network)
    : network_(&network),
      hidden_input_(1, network.n_hidden()),
      hidden_(1, network.n_hidden()),
      center_(1, network.n_visible()),
      shifts_(1, network.n_visible()),
      unmoved_(kernels::kPad),
      on_(stride_for(network.n_visible())),
      off_(on_.size()) {
  if (network.layout().shape.gaussian) integrals_.reserve(network.n_visible());
}

void PseudoLikelihood::score(const ConditionalRbm& rbm, ConstRows visible, ConstRows observed,
                             double* per_row) {
  const Columns& columns = network_->visible_columns();
  for (int i = 0; i < rbm.rows(); ++i) {
    rbm.slice(i, 1).hidden_input(visible.slice(i, 1), hidden_input_.all());
    set_zero(shifts_.all());
    sum_hiddens(1, unmoved_);
    const float* bias = rbm.visible_bias().row(i);
    per_row[i] = 0;
    if (columns.any_binary()) per_row[i] += binary_terms(bias, visible.row(i), observed.row(i));
    if (columns.any_gaussian()) per_row[i] += gaussian_terms(bias, observed.row(i));
  }
}

void PseudoLikelihood::sum_hiddens(int cols, Eigen::ArrayXd& out) {
  out.setZero();
  ops().softplus_sums(out.data(), hidden_input_.all().data, network_->down().columns(0, cols),
                      shifts_.all().data);
}

double PseudoLikelihood::binary_terms(const float* bias, const float* visible,
                                      const float* observed) {
  const Columns& columns = network_->visible_columns();
  const auto is_scored = [&](int i) { return !columns.is_gaussian(i) && !std::isnan(observed[i]); };
  const auto values = Eigen::ArrayXf::Map(visible, columns.size());
  auto shifts = row_of(shifts_.all(), 0);
  bool any_grey = false;
  for (int i = 0; i < columns.size(); ++i)
    any_grey |= is_scored(i) && values[i] != 0 && values[i] != 1;
  // An entry of 0 or 1 needs only its flip: the sum for its own value is at hand.
  shifts = 1 - values;
  if (!any_grey) shifts -= values;
  sum_hiddens(columns.size(), on_);
  if (any_grey) {
    shifts = -values;
    sum_hiddens(columns.size(), off_);
  }
  double total = 0;
  for (int i = 0; i < columns.size(); ++i) {
    if (!is_scored(i)) continue;
    const double gain = any_grey ? on_[i] - off_[i] : shifts[i] * (on_[i] - unmoved_[0]);
    total += values[i] * (bias[i] + gain) - softplus(bias[i] + gain);
  }
  return total;
}

double PseudoLikelihood::gaussian_terms(const float* bias, const float* observed) {
  const Columns& columns = network_->visible_columns();
  ops().sigmoid(hidden_.all(), hidden_input_.all(), {});
  ops().product(center_.all(), {}, hidden_.all(), network_->down());
  integrals_.clear();
  for (int i = 0; i < columns.size(); ++i) {
    if (!columns.is_gaussian(i) || std::isnan(observed[i])) continue;
    const double stddev = 1 / std::sqrt(static_cast<double>(network_->precision().data[i]));
    integrals_.push_back({.column = i,
                          .stddev = stddev,
                          .observed = (static_cast<double>(observed[i]) - bias[i]) / stddev,
                          .center = center_.all().data[i] / stddev,
                          .peak = -HUGE_VAL,
                          .sum = 0});
  }
  integrate_side(1);
  integrate_side(-1);
  double total = 0;
  for (const Integral& integral : integrals_) {
    const double width = kStep * integral.stddev * columns.scale()[integral.column];
    total += unmoved_[0] - integral.observed * integral.observed / 2 - integral.peak -
             std::log(integral.sum * width);
  }
  return total;
}

void PseudoLikelihood::sum_hiddens_at_next_points() {
  for (const Integral& integral : integrals_) {
    shifts_.all().data[integral.column] =
        static_cast<float>((integral.next - integral.observed) / integral.stddev);
  }
  sum_hiddens(network_->n_visible(), on_);
}

/// Walks all columns' grids at once, outward from the middle.
void PseudoLikelihood::integrate_side(double direction) {
  const ConstRows weights = (*network_)[network_->layout().weights];
  for (Integral& integral : integrals_) {
    const double reach =
        (row_of(weights, integral.column) * static_cast<float>(direction)).max(0).sum();
    integral.next = integral.end = direction * (reach / integral.stddev + kTail + 2 * kStep);
  }
  sum_hiddens_at_next_points();
  for (Integral& integral : integrals_) {
    integral.end_gain = on_[integral.column];
    integral.next = integral.center + direction * kStep / 2;
  }
  for (bool walking = !integrals_.empty(); walking;) {
    sum_hiddens_at_next_points();
    walking = false;
    for (Integral& integral : integrals_) {
      if (integral.next == integral.end) continue;
      integral.add(on_[integral.column]);
      walking |= integral.skip_ahead(on_[integral.column], direction);
    }
  }
}

void PseudoLikelihood::Integral::add(double gain) {
  const double density = gain - next * next / 2;
  const double ratio = std::exp(static_cast<float>(-std::abs(density - peak)));
  sum = density > peak ? sum * ratio + 1 : sum + ratio;
  peak = std::max(peak, density);
}

bool PseudoLikelihood::Integral::skip_ahead(double gain, double direction) {
  // The gain is convex, so it lies below its chord. At a distance d, the log-density is thus at
  // most `shortfall` below what matters, plus slope · d - d² / 2.
  const double remaining = direction * (end - next);
  const double slope = (end_gain - gain) / remaining - direction * next;
  const double shortfall = peak - kNegligible - (gain - next * next / 2);
  const double discriminant = slope * slope - 2 * shortfall;
  if (discriminant > 0 && slope + std::sqrt(discriminant) >= kStep) {
    const double distance =
        kStep * std::max(1.0, std::ceil((slope - std::sqrt(discriminant)) / kStep));
    if (distance < remaining - kStep) {
      next += direction * distance;
      return true;
    }
  }
  next = end;
  return false;
}

}  // namespace trbm::core
