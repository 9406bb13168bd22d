#pragma once

#include <filesystem>

namespace trbm::core {

/// The cores that Linux control groups (version 1 or 2) allow this process, rounded up; the largest
/// int if they set no quota. `root` holds the "proc" and "sys" folders.
int cpu_quota(const std::filesystem::path& root = "/");

}  // namespace trbm::core
