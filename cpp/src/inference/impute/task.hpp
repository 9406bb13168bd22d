#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "inference/history.hpp"
#include "model/conditional_rbm.hpp"
#include "support/job.hpp"
#include "support/random.hpp"
#include "trbm/queries.hpp"

namespace trbm::core {

/// One sequence to impute, and where its results go.
struct ImputeTask {
  std::size_t length() const { return data.sequences[sequence].rows; }

  /// Reads the history's next frame and its inputs. `missing` gets the columns that hold NaN.
  void read(LaneHistory& history, Rows frame, std::vector<int>& missing) const {
    const auto t = static_cast<std::size_t>(history.time());
    if (network.n_inputs() > 0) {
      network.input_columns().read(data.inputs[sequence], t, Origin::of_inputs(sequence),
                                   history.next(Layer::inputs).data);
    }
    network.visible_columns().read(data.sequences[sequence], t, Origin::of(data, sequence),
                                   frame.data);
    missing.clear();
    for (int i = 0; i < frame.cols; ++i) {
      if (std::isnan(frame.data[i])) missing.push_back(i);
    }
  }

  /// Records a missing entry's posterior, given in the model's units.
  void write(std::int64_t time, int column, double mean, double variance) const {
    const Columns& columns = network.visible_columns();
    if (!columns.is_gaussian(column)) {
      mean = std::clamp(mean, 0.0, 1.0);
      variance = mean * (1 - mean);
    }
    const double scale = columns.scale()[column];
    result.mean(first_row + time, column) = columns.center()[column] + scale * mean;
    result.stddev(first_row + time, column) = scale * std::sqrt(std::max(variance, 0.0));
  }

  const Network& network;
  const Data& data;
  std::size_t sequence, first_row;
  int lookahead;
  Key seed;
  Imputation& result;
  Job& job;
};

/// Moves a history of one lane past a complete frame whose RBM is `rbm`.
inline void pass_complete_frame(const ConditionalRbm& rbm, ConstRows frame, LaneHistory& history) {
  copy(history.next(Layer::visible), frame);
  rbm.hidden_probabilities(frame, history.next(Layer::hidden));
  history.advance();
}

}  // namespace trbm::core
