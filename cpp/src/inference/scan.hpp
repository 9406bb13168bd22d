#pragma once

#include "inference/filter.hpp"
#include "support/function_ref.hpp"
#include "support/job.hpp"
#include "trbm/data.hpp"

namespace trbm::core {

/// Checks the data and filters it in bounded memory, completing missing entries by their means.
/// `visit` gets every window on the calling thread, outside any parallel region. The windows do not
/// depend on the number of threads. Progress is the caller's to report.
void scan(const Network& network, const Data& data, Job& job,
          FunctionRef<void(const Filter&)> visit);

}  // namespace trbm::core
