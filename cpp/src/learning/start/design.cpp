#include "learning/start/design.hpp"

#include <algorithm>
#include <cmath>

namespace trbm::core {

Design::Design(const Network& network, int most_rows) : network_(&network) {
  for (const Link& link : network.layout().links) {
    if (link.target != Side::visible || link.source == Side::hidden || link.is_own) continue;
    terms_.push_back({&link, n_predictors_});
    n_predictors_ += link.matrix.rows;
    depth_ = std::max(depth_, link.lag);
  }
  ++n_predictors_;
  visible_ = Buffer(depth_ + most_rows, network.n_visible());
  inputs_ = Buffer(depth_ + most_rows, network.n_inputs());
}

void Design::read(const Data& data, const Piece& piece) {
  piece_ = piece;
  for (int row = 0; row < depth_ + rows(); ++row) {
    if (piece.begin + row < static_cast<std::size_t>(depth_)) {
      row_of(visible_.all(), row).setZero();
      row_of(inputs_.all(), row).setZero();
      continue;
    }
    const std::size_t s = piece.sequence, time = piece.begin + row - depth_;
    network_->columns().read(data.sequences[s], time, Origin::of(data, s), visible_.all().row(row));
    if (network_->n_inputs() == 0) continue;
    network_->input_columns().read(data.inputs[s], time, Origin::of_inputs(s),
                                   inputs_.all().row(row));
  }
}

Rows Design::predictors() {
  if (rows_.rows() == 0)
    rows_ = Buffer(visible_.rows() - depth_, n_predictors_ + network_->n_visible());
  for (int row = 0; row < rows(); ++row) {
    float* out = rows_.all().row(row);
    for (const auto& [link, offset] : terms_) {
      const Buffer& source = link->source == Side::visible ? visible_ : inputs_;
      const float* values = source.all().row(depth_ + row - link->lag);
      for (int i = 0; i < source.cols(); ++i) {
        out[offset + i] = values[i];
        if (std::isnan(values[i]))
          out[offset + i] = row > 0 ? rows_.all().row(row - 1)[offset + i] : 0;
      }
    }
    out[n_predictors_ - 1] = 1;
  }
  return rows_.top(rows());
}

}  // namespace trbm::core
