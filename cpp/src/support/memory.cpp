#include "support/memory.hpp"

#include "support/cgroups.hpp"

#ifdef _WIN32
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>
#else
#include <unistd.h>
#endif

namespace trbm::core {
namespace {

double installed_memory() {
#ifdef _WIN32
  MEMORYSTATUSEX status{.dwLength = sizeof status};
  GlobalMemoryStatusEx(&status);
  return static_cast<double>(status.ullTotalPhys);
#else
  return static_cast<double>(sysconf(_SC_PHYS_PAGES)) * static_cast<double>(sysconf(_SC_PAGE_SIZE));
#endif
}

}  // namespace

double usable_memory(const std::filesystem::path& root) {
  return cgroup_limit(root, "memory", installed_memory(), [](const ControlGroup& group) {
    return group.number(group.version_2 ? "memory.max" : "memory.limit_in_bytes");
  });
}

}  // namespace trbm::core
