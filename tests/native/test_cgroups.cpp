#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "check.hpp"
#include "fixtures.hpp"
#include "support/memory.hpp"
#include "support/threads_quota.hpp"

using namespace fixtures;

namespace {

using Files = std::vector<std::pair<std::string, std::string>>;

const std::string groups = "proc/self/cgroup", mount = "sys/fs/cgroup/";

auto limit_with(const Files& files, auto read_limit) {
  const Folder root;
  for (const auto& [name, text] : files) write_bytes(root.path / name, text);
  return read_limit(root.path);
}
int quota_with(const Files& files) { return limit_with(files, trbm::core::cpu_quota); }
double memory_with(const Files& files) { return limit_with(files, trbm::core::usable_memory); }

}  // namespace

TEST(container_quotas_are_read) {
  const int unlimited = std::numeric_limits<int>::max();
  CHECK(quota_with({}) == unlimited);
  CHECK(quota_with({{groups, "0::/\n"}, {mount + "cpu.max", "max 100000\n"}}) == unlimited);
  CHECK(quota_with({{groups, "0::/\n"}, {mount + "cpu.max", "20000 100000\n"}}) == 1);
  CHECK(quota_with({{groups, "0::/pod/job\n"},
                    {mount + "pod/cpu.max", "250000 100000\n"},
                    {mount + "pod/job/cpu.max", "800000 100000\n"}}) == 3);
  for (const auto& [quota, cores] : {std::pair("400000\n", 4), std::pair("-1\n", unlimited)}) {
    CHECK(quota_with({{groups, "5:cpuset:/other\n4:cpu,cpuacct:/docker/1f\n"},
                      {mount + "cpu/cpu.cfs_quota_us", quota},
                      {mount + "cpu/cpu.cfs_period_us", "100000\n"}}) == cores);
  }
}

TEST(the_tightest_memory_limit_above_a_process_holds) {
  const double installed = memory_with({});
  CHECK(installed > 1e8);
  CHECK(memory_with({{groups, "0::/\n"}, {mount + "memory.max", "max\n"}}) == installed);
  CHECK(memory_with({{groups, "0::/\n"}, {mount + "memory.max", "5000\n"}}) == 5000);
  CHECK(memory_with({{groups, "0::/slurm/job_7/step_0/task_0\n"},
                     {mount + "slurm/memory.max", "9000\n"},
                     {mount + "slurm/job_7/memory.max", "4000\n"},
                     {mount + "slurm/job_7/step_0/task_0/memory.max", "max\n"},
                     {mount + "slurm/job_8/memory.max", "1000\n"}}) == 4000);
  for (const auto& [limit, bytes] :
       {std::pair("3000\n", 3000.0), std::pair("9223372036854771712\n", installed)}) {
    CHECK(memory_with({{groups, "5:cpu:/other\n4:memory:/slurm/job_7/step_0\n"},
                       {mount + "memory/other/memory.limit_in_bytes", "1000\n"},
                       {mount + "memory/slurm/job_7/memory.limit_in_bytes", limit}}) == bytes);
  }
}
