#include "model/network.hpp"

#include <cmath>
#include <utility>

#include "kernels/denormals.hpp"

namespace trbm::core {

Network::Network(Kind kind, Layout layout, Columns visible, Columns inputs)
    : kind_(kind),
      layout_(std::move(layout)),
      visible_(std::move(visible)),
      inputs_(std::move(inputs)),
      values_(Eigen::VectorXf::Zero(layout_.size)),
      up_(layout_.shape.gaussian ? n_visible() : 0, n_hidden()),
      down_(n_hidden(), n_visible()),
      precision_(1, n_visible()),
      stddev_(1, n_visible()) {
  row_of(precision_.all(), 0).setOnes();
  refresh();
}

void Network::refresh(int first, int count) {
  const kernels::DenormalMode flushed(true);
  const ConstRows weights = (*this)[layout_.weights];
  ops().transpose(down_.all().columns(first, count), weights.slice(first, count));
  if (!layout_.shape.gaussian) return;
  float* precision = precision_.all().data;
  for (int i = first; i < first + count; ++i) {
    if (visible_.is_gaussian(i)) {
      const double log_variance = (*this)[layout_.log_variance].data[i];
      precision[i] = static_cast<float>(std::exp(-log_variance));
      stddev_.all().data[i] = static_cast<float>(std::exp(log_variance / 2));
    }
    row_of(up_.all(), i) = row_of(weights, i) * precision[i];
  }
}

void Network::start_biases(std::int64_t time, float* visible_bias, float* hidden_bias) const {
  Eigen::Map<Eigen::ArrayXf> visible(visible_bias, n_visible());
  Eigen::Map<Eigen::ArrayXf> hidden(hidden_bias, n_hidden());
  visible = row_of((*this)[layout_.visible_bias], 0);
  hidden = row_of((*this)[layout_.hidden_bias], 0);
  if (time >= layout_.max_lag) return;
  for (const Link& link : layout_.links) {
    if (time >= link.lag) continue;
    (link.target == Layer::visible ? visible : hidden) += row_of((*this)[link.initial], 0);
  }
}

}  // namespace trbm::core
