/// Limits that Linux control groups, of version 1 or 2, put on this process.
#pragma once

#include <filesystem>
#include <string>

#include "support/function_ref.hpp"

namespace trbm::core {

struct ControlGroup {
  std::filesystem::path folder;
  bool version_2;

  /// Number `index` of a file, or 0 if the file is missing or has a word such as "max" there.
  double number(const char* file, int index = 0) const;
};

/// The least of `most` and of each positive `limit_of` this process's group and its ancestors, for
/// a controller such as "cpu". `root` holds the "proc" and "sys" folders.
double cgroup_limit(const std::filesystem::path& root, const std::string& controller, double most,
                    FunctionRef<double(const ControlGroup&)> limit_of);

}  // namespace trbm::core
