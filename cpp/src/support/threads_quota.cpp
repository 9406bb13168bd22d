#include "support/threads_quota.hpp"

#include <cmath>
#include <limits>

#include "support/cgroups.hpp"

namespace trbm::core {

int cpu_quota(const std::filesystem::path& root) {
  const auto cores_of = [](const ControlGroup& group) {
    const double quota = group.number(group.version_2 ? "cpu.max" : "cpu.cfs_quota_us");
    const double period =
        group.version_2 ? group.number("cpu.max", 1) : group.number("cpu.cfs_period_us");
    return period > 0 ? std::ceil(quota / period) : 0;
  };
  return static_cast<int>(cgroup_limit(root, "cpu", std::numeric_limits<int>::max(), cores_of));
}

}  // namespace trbm::core
