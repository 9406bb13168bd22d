#include "learning/loss_weights.hpp"

#include <algorithm>

namespace trbm::core {

LossWeights::LossWeights(const Network& network, const Data& data, const DataSummary& seen,
                         const Communicator& communicator)
    : LossWeights(network) {
  const Columns& columns = network.columns();
  if (columns.all(Unit::binary)) return;
  for (int i = 0; i < network.n_visible(); ++i) {
    always_[i] = columns.is(i, Unit::binary);
    if (!always_[i])
      presence_[i] = static_cast<float>(seen.visible.count[columns.column_of(i)] / seen.frames);
  }

  const std::vector<int>& lags = network.layout().shape.lags.vv;
  if (network.layout().has_tracker() || columns.n_real() == 0 || lags.empty()) return;
  const auto depth = static_cast<std::size_t>(lags.back());
  double first_frames = 0;
  for (const Frames& sequence : data.sequences)
    first_frames += static_cast<double>(std::min(sequence.rows, depth));
  if (2 * communicator.sum(first_frames) <= seen.frames) first_full_frame_ = depth;
}

}  // namespace trbm::core
