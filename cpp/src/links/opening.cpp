#include "links/opening.hpp"

namespace trbm::core {
namespace {

/// Beyond this the recursion would magnify rounding errors, or the predictor is not stable.
constexpr double kLargestReflection = 0.98;

}  // namespace

/// Levinson's recursion, run downward. It keeps a sum of 1, and so does the last resort of moving
/// the longest lag's weight to the next. Other kinds of column just lose their longest lag.
void write_lower_orders(ConstRows own, ConstRows followers, Rows table) {
  for (int i = 0; i < own.cols && table.rows > 0; ++i) {
    Eigen::ArrayXd weights = widened(array_of(own).col(i));
    for (int order = own.rows - 1; order > 0; --order) {
      auto lower = weights.head(order);
      const double last = weights[order] * followers.data[i];
      if (std::abs(last) > kLargestReflection) {
        lower[order - 1] += last;
      } else if (last != 0) {
        lower = ((lower + last * lower.reverse()) / (1 - last * last)).eval();
      }
      const int first = order * (order - 1) / 2;
      if (first < table.rows) array_of(table).col(i).segment(first, order) = lower.cast<float>();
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
