#pragma once

#include <cstdint>

namespace trbm::kernels {

/// Sets whether this thread flushes denormal numbers, which are slow, until the end of the scope.
class DenormalMode {
 public:
  explicit DenormalMode(bool flush);
  DenormalMode(const DenormalMode&) = delete;
  DenormalMode& operator=(const DenormalMode&) = delete;
  ~DenormalMode();

 private:
  std::uint64_t saved_;
};

}  // namespace trbm::kernels
