#include <omp.h>

#include <algorithm>

#include "support/threads.hpp"
#include "support/threads_quota.hpp"

#ifndef _WIN32
#include <pthread.h>
#endif

namespace trbm::core {
namespace {

#ifndef _WIN32
// A forked child would wait for ever on OpenMP threads that only its parent has, so they are ended
// first. This is registered at load time because another library may be the one that starts them.
[[gnu::constructor]] void end_threads_before_forks() {
  pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
}
#endif

}  // namespace

int usable_cores() {
  static const int quota = cpu_quota();
  // OpenMP follows affinity, OMP_NUM_THREADS and threadpoolctl, but not quotas.
  return std::min({omp_get_num_procs(), omp_get_max_threads(), omp_get_thread_limit(), quota});
}

void run_on_threads(int threads, FunctionRef<void(int)> body) {
#pragma omp parallel num_threads(threads) default(none) shared(body)
  body(omp_get_thread_num());
}

}  // namespace trbm::core
