#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "support/job.hpp"

namespace trbm::core {

/// One T for each worker of a job, made when that worker first asks for it.
template <class T>
class PerWorker {
 public:
  /// The arguments of T's constructor must outlive this.
  template <class... Arguments>
  explicit PerWorker(const Job& job, const Arguments&... arguments)
      : make_([&](std::optional<T>& slot) { slot.emplace(arguments...); }), slots_(job.threads()) {}

  T& operator[](int worker) {
    std::optional<T>& slot = slots_[worker];
    if (!slot) make_(slot);
    return *slot;
  }

 private:
  std::function<void(std::optional<T>&)> make_;
  std::vector<std::optional<T>> slots_;
};

}  // namespace trbm::core
