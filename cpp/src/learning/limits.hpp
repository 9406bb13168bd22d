/// Checks of memory, which run before any training.
#pragma once

#include "data/schedule.hpp"
#include "model/layout.hpp"

namespace trbm::core {

/// Refuses a model that is too large to train in this machine's memory, and names links that fit.
void check_model_fits(const Shape& shape);
void check_batch_fits(const Layout& layout, BatchShape batch);

}  // namespace trbm::core
