#pragma once

#include <filesystem>

namespace trbm::core {

/// The bytes of memory that this machine has, or the fewer that a container or a cluster's job
/// allows. `root` holds the "proc" and "sys" folders.
double usable_memory(const std::filesystem::path& root = "/");

}  // namespace trbm::core
