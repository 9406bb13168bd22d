#include "support/threads_quota.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <limits>
#include <locale>
#include <string>

namespace trbm::core {
namespace {

namespace fs = std::filesystem;

constexpr double kUnlimited = std::numeric_limits<int>::max();

/// Number `index` of a file, or 0 if the file is missing or has a word such as "max" there.
double read_number(const fs::path& file, int index) {
  std::ifstream text;
  text.imbue(std::locale::classic());
  text.open(file);
  double number = 0;
  for (int i = 0; i <= index; ++i) text >> number;
  return text ? number : 0;
}

double quota_of(const fs::path& group, bool version_2) {
  const double quota = read_number(group / (version_2 ? "cpu.max" : "cpu.cfs_quota_us"), 0);
  const double period =
      version_2 ? read_number(group / "cpu.max", 1) : read_number(group / "cpu.cfs_period_us", 0);
  return quota > 0 && period > 0 ? std::ceil(quota / period) : kUnlimited;
}

}  // namespace

int cpu_quota(const fs::path& root) {
  double cores = kUnlimited;
  std::ifstream groups(root / "proc/self/cgroup");
  std::string id, controllers, path;
  while (std::getline(groups, id, ':') && std::getline(groups, controllers, ':') &&
         std::getline(groups, path)) {
    const bool version_2 = controllers.empty();
    if (!version_2 && ("," + controllers + ",").find(",cpu,") == std::string::npos) continue;
    // Every ancestor's quota applies, and a container sees its own group as the topmost.
    fs::path group = root / (version_2 ? "sys/fs/cgroup" : "sys/fs/cgroup/cpu");
    cores = std::min(cores, quota_of(group, version_2));
    for (const fs::path& name : fs::path(path).relative_path()) {
      group /= name;
      cores = std::min(cores, quota_of(group, version_2));
    }
  }
  return static_cast<int>(cores);
}

}  // namespace trbm::core
