#include "links/opening.hpp"

#include <algorithm>
#include <numeric>

namespace trbm::core {
namespace {

constexpr double kSumOfAnAnchor = 1e-4;  // Its distance from 1.

/// Levinson's recursion, run downward; `visit` gets each lower order. False if `weights` are not
/// stable, for which it means nothing.
template <class Visit>
bool step_down(Eigen::ArrayXd weights, const Visit& visit) {
  for (Eigen::Index order = weights.size() - 1; order >= 0; --order) {
    const double last = weights[order];
    if (!(std::abs(last) < 1)) return false;
    auto lower = weights.head(order);
    lower = ((lower + last * lower.reverse()) / (1 - last * last)).eval();
    visit(lower);
  }
  return true;
}

/// Damped, if they are not stable, by twice what makes them so.
Eigen::ArrayXd made_stable(const Eigen::ArrayXd& weights) {
  const auto n = static_cast<double>(weights.size());
  const auto damped = [&](double rate) -> Eigen::ArrayXd {
    return weights * (-rate * Eigen::ArrayXd::LinSpaced(weights.size(), 1, n)).exp();
  };
  double rate = 0;
  while (rate < 100 && !step_down(damped(rate), [](const auto& /*lower*/) {}))
    rate = std::max(2 * rate, 0.05 / n);
  return rate == 0 ? weights : damped(2 * rate);
}

}  // namespace

/// An anchored column is a stable process in its steps. Other kinds of column just lose their lags.
void write_lower_orders(ConstRows own, ConstRows followers, Rows table) {
  for (int i = 0; i < own.cols && table.rows > 0; ++i) {
    const auto write = [&](const Eigen::ArrayXd& lower) {
      const Eigen::Index order = lower.size(), first = order * (order - 1) / 2;
      if (first < table.rows) array_of(table).col(i).segment(first, order) = lower.cast<float>();
    };
    Eigen::ArrayXd weights = widened(array_of(own).col(i));
    if (followers.data[i] == 0) {
      for (int order = 1; order < own.rows; ++order) write(weights.head(order));
    } else if (std::abs(weights.sum() - 1) > kSumOfAnAnchor) {
      step_down(made_stable(weights), write);
    } else {
      std::partial_sum(weights.begin(), weights.end(), weights.begin());
      step_down(made_stable(weights.head(own.rows - 1) - 1), [&](const auto& steps) {
        Eigen::ArrayXd lower = Eigen::VectorXd::Unit(steps.size() + 1, 0);
        lower.head(steps.size()) += steps;
        lower.tail(steps.size()) -= steps;
        write(lower);
      });
    }
  }
}

ConstRows log_stretches(const Network& network, std::int64_t time) {
  const ConstRows all = network[network.layout().opening];
  return time < all.rows ? all.slice(static_cast<int>(time), 1) : ConstRows{};
}

double log_stretch_change(const Network& network, std::int64_t time, const float* observed) {
  const ConstRows logs = log_stretches(network, time);
  double sum = 0;
  for (int i = 0; i < logs.cols; ++i) {
    if (!is_free(observed, i)) sum -= logs.data[i] * network.columns().closed_forms().data[i];
  }
  return sum;
}

void meet_frames(const Network& network, const Past& past, ConstRows observed,
                 const Biases& biases) {
  for (int i = 0; i < observed.rows && network.layout().shape.has_opening; ++i) {
    const ConstRows logs = log_stretches(network, past.time(i));
    if (logs.rows == 0) continue;
    const auto frame = row_of(observed, i);
    const auto center =
        row_of(biases.visible, i) + row_of(network[network.layout().opening_center], 0);
    const auto share = (1 - (-row_of(logs, 0)).exp()) * row_of(network.columns().closed_forms(), 0);
    row_of(biases.scratch, i) = frame.isNaN().select(0, share * (center - frame));
    row_of(biases.visible, i) -= row_of(biases.scratch, i);
    const Rows hidden = biases.hidden.slice(i, 1);
    ops().product(hidden, hidden, biases.scratch.slice(i, 1), network.up());
  }
}

void stretch_draws(const Network& network, std::int64_t time, ConstRows observed,
                   ConstRows visible_bias, Rows frames) {
  const ConstRows logs = log_stretches(network, time);
  for (int j = 0; j < logs.cols; ++j) {
    if (!is_free(observed.data, j) || network.columns().closed_forms().data[j] == 0) continue;
    const float more = std::expm1(logs.data[j]);
    const float offset = network[network.layout().opening_center].data[j];
    for (int i = 0; i < frames.rows; ++i) {
      frames.row(i)[j] += more * (frames.row(i)[j] - visible_bias.row(i)[j] - offset);
    }
  }
}

}  // namespace trbm::core
