/// Threads without OpenMP.
#include <algorithm>
#include <cstdlib>
#include <thread>

#include "support/threads.hpp"
#include "support/threads_quota.hpp"

#ifdef __linux__
#include <sched.h>
#endif

namespace trbm::core {
namespace {

int allowed_processors() {
#ifdef __linux__
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

}  // namespace

int usable_cores() {
  static const int limit = [] {
    // Process pools such as joblib's limit their workers through this variable.
    const char* const text = std::getenv("OMP_NUM_THREADS");
    const long asked = text != nullptr ? std::strtol(text, nullptr, 10) : 0;
    const int quota = cpu_quota();
    return asked > 0 && asked < quota ? static_cast<int>(asked) : quota;
  }();
  return std::min(allowed_processors(), limit);
}

void start_helpers(int threads, const std::function<void(int)>& body) {
  for (int worker = 1; worker < threads; ++worker) std::thread(body, worker).detach();
}

}  // namespace trbm::core
