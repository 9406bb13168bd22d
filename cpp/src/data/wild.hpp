#pragma once

#include <deque>
#include <vector>

#include "support/job.hpp"
#include "support/team.hpp"

namespace trbm::core {

/// Data with NaN in place of Trainer::wild_cells. Only the sequences that have some are copied.
class TameData : public Data {
 public:
  TameData(const Data& data, const Settings& settings, const Team& team, Job& job);

  const std::vector<Cell>& wild() const { return wild_; }

 private:
  std::vector<Cell> wild_;
  std::deque<Matrix<double>> copies_;
};

}  // namespace trbm::core
