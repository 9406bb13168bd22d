/// The lags that depend on what the data shows, not just on its shape.
#pragma once

#include "data/survey.hpp"
#include "units/columns.hpp"

namespace trbm::core {

/// Fills in `n_hidden` and `lags`, those of the inputs too, and says how the inputs are to be read.
Columns choose_links(Settings& settings, const Columns& visible, const DataSummary& summary,
                     const Data& data, const Team& team, Job& job);

}  // namespace trbm::core
