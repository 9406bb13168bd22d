/// Refusals that come before any work.
#pragma once

#include "inference/filter.hpp"
#include "trbm/training.hpp"

namespace trbm::core {

void check_settings(const Settings& settings);

/// Refuses a model that is too large to train in this machine's memory, and names links that fit.
void check_model_fits(const Shape& shape);
void check_batch_fits(const Layout& layout, BatchShape batch);

}  // namespace trbm::core
