/// The only code that knows how threads are made.
#pragma once

#include "support/function_ref.hpp"

namespace trbm::core {

/// The cores that this process may really use, after affinity, container quotas and OpenMP limits.
int usable_cores();

/// Calls `body(worker)` on up to `threads` threads at once, as worker 0 on the calling thread.
/// Fewer may run, so workers must share out their work dynamically. `body` must not throw.
void run_on_threads(int threads, FunctionRef<void(int)> body);

}  // namespace trbm::core
