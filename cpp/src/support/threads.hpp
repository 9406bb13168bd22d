/// The only code that knows how threads are made: threads_openmp.cpp or threads_plain.cpp.
#pragma once

#include <functional>

namespace trbm::core {

/// The cores that this process may really use, after affinity, container quotas and OpenMP limits.
int usable_cores();

/// Calls `body(worker)` for workers 1 to `threads` - 1, each on a new thread, and leaves them
/// running. Fewer may start.
void start_helpers(int threads, const std::function<void(int)>& body);

}  // namespace trbm::core
