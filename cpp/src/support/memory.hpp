#pragma once

namespace trbm::core {

/// The bytes of memory that this machine, or this container, has.
double usable_memory();

}  // namespace trbm::core
