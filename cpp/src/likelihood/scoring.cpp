#include "likelihood/scoring.hpp"

#include <cmath>

namespace trbm::core {

int first_grey_column(const Columns& columns, const float* observed) {
  for (int i = 0; i < columns.size(); ++i) {
    if (observed[i] > 0 && observed[i] < 1 && !columns.is_gaussian(i)) return i;
  }
  return -1;
}

double log_unit_change(const Columns& columns, const float* observed) {
  double total = 0;
  for (int i = 0; i < columns.size(); ++i) {
    if (columns.is_gaussian(i) && !std::isnan(observed[i])) total -= std::log(columns.scale()[i]);
  }
  return total;
}

Census::Census(const Network& network, const Data& data, Job& job) {
  const Columns& columns = network.visible_columns();
  check_data(data, network.n_visible(), network.n_inputs());
  is_scored.reserve(data.n_frames());
  Buffer buffer(1, columns.size());
  float* const frame = buffer.all().data;
  for (std::size_t sequence = 0; sequence < data.sequences.size(); ++sequence) {
    const Origin origin = Origin::of(data, sequence);
    for (std::size_t t = 0; t < data.sequences[sequence].rows; ++t) {
      const int missing = columns.read(data.sequences[sequence], t, origin, frame);
      if (const int grey = first_grey_column(columns, frame); grey >= 0 && first_grey_.empty()) {
        first_grey_ = message(origin.name(), ", frame ", t, ", ", origin.column(grey), " holds ",
                              frame[grey]);
      }
      any_missing |= missing > 0;
      is_scored.push_back(missing < columns.size());
      n_scored += is_scored.back() ? 1 : 0;
      job.poll();
    }
  }
}

}  // namespace trbm::core
