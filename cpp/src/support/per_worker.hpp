#pragma once

#include <functional>
#include <optional>
#include <utility>
#include <vector>

#include "support/job.hpp"

namespace trbm::core {

/// One T for each worker of a job, made when that worker first asks for it.
template <class T>
class PerWorker {
 public:
  PerWorker(const Job& job, std::function<T()> make)
      : make_(std::move(make)), slots_(job.threads()) {}

  T& operator[](int worker) {
    std::optional<T>& slot = slots_[worker];
    return slot ? *slot : slot.emplace(make_());
  }

 private:
  std::function<T()> make_;
  std::vector<std::optional<T>> slots_;
};

}  // namespace trbm::core
