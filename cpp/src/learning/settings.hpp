/// Operations on all the settings, each written once with for_each_setting.
#pragma once

#include "support/random.hpp"
#include "trbm/training.hpp"

namespace trbm::core {

/// Refuses values out of range.
void check_settings(const Settings& settings);
Key fingerprint_of(const Settings& settings);

/// `given`, with what it leaves open taken from an `earlier` run's choices. A choice that followed
/// from a setting that has now changed stays open.
Settings carry_over(Settings given, Settings earlier);

}  // namespace trbm::core
