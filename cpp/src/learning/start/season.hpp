#pragma once

#include <optional>

#include "support/job.hpp"
#include "support/team.hpp"
#include "units/columns.hpp"

namespace trbm::core {

/// The period, of 5 to 200 frames, at which a narrow table's real columns repeat what their
/// last few values cannot predict. There is none unless the sequences hold many such periods.
std::optional<int> find_season(const Data& data, const Columns& columns, const Team& team,
                               Job& job);

}  // namespace trbm::core
