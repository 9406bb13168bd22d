#pragma once

#include <map>
#include <vector>

#include "data/survey.hpp"
#include "support/communicator.hpp"
#include "support/job.hpp"

namespace trbm::core {

/// The data with its gross outliers (Trainer::wild_cells) replaced by NaN. Only the sequences that
/// have outliers are copied.
class CleanedData : public Data {
 public:
  CleanedData(const Data& data, const Settings& settings, const Communicator& communicator,
              Job& job);

  const std::vector<Cell>& wild() const { return wild_; }
  /// Restores the values of columns that turned out to be angles, whose jumps are only
  /// wrap-arounds.
  void restore_angles(const Data& given, const std::vector<Column>& columns);

  /// Over all ranks, with the outliers counted as missing. Empty if there are no frames.
  const DataSummary& summary() const { return summary_; }

 private:
  DataSummary summary_;
  std::vector<Cell> wild_;
  std::map<std::size_t, Matrix<double>> copies_;  ///< By sequence.
};

}  // namespace trbm::core
