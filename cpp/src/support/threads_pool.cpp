/// Threads without OpenMP.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "support/threads.hpp"
#include "support/threads_quota.hpp"

#ifndef _WIN32
#include <pthread.h>
#endif
#ifdef __linux__
#include <sched.h>
#endif

namespace trbm::core {
namespace {

using Body = FunctionRef<void(int)>;

/// The phases of an update follow each other faster than a sleeping thread wakes.
constexpr std::chrono::microseconds kSpinTime(200);

/// Helper threads that one caller at a time sets to work.
class Team {
 public:
  void run(int threads, Body body) {
    {
      const std::scoped_lock lock(mutex_);
      grow(threads - 1);
      body_ = &body;
      joined_ = 0;
      wanted_ = threads - 1;
      ++round_;
    }
    started_.notify_all();
    body(0);
    {
      const std::scoped_lock lock(mutex_);
      wanted_ = 0;
    }
    wait(finished_, [&] { return working_ == 0; });
  }

 private:
  void grow(int helpers) {
    try {
      for (; size_ < helpers; ++size_) std::thread([this] { help(); }).detach();
    } catch (const std::system_error&) {
      return;  // The threads that there are share the work.
    }
  }

  [[noreturn]] void help() {
    for (std::uint64_t seen = 0;;) {
      std::unique_lock lock = wait(started_, [&] { return round_ != seen; });
      seen = round_;
      if (joined_ >= wanted_) continue;
      const int worker = ++joined_;
      ++working_;
      lock.unlock();
      (*body_)(worker);
      lock.lock();
      if (--working_ == 0) finished_.notify_one();
    }
  }

  std::unique_lock<std::mutex> wait(std::condition_variable& event, FunctionRef<bool()> ready) {
    const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
    while (!ready() && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
    std::unique_lock lock(mutex_);
    event.wait(lock, ready);
    return lock;
  }

  std::mutex mutex_;
  std::condition_variable started_, finished_;
  const Body* body_ = nullptr;
  int size_ = 0, wanted_ = 0, joined_ = 0;
  std::atomic<int> working_ = 0;
  std::atomic<std::uint64_t> round_ = 0;
};

/// Lends each caller a team of its own. Teams last as long as the process, since joining threads
/// while a library unloads deadlocks on Windows.
class Pool {
 public:
  void run(int threads, Body body) {
    std::unique_ptr<Team> team = borrow();
    team->run(threads, body);
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(team));
  }

 private:
  std::unique_ptr<Team> borrow() {
    const std::scoped_lock lock(mutex_);
    idle_.reserve(teams_ + 1);  // Handing a team back must not fail.
    if (idle_.empty()) {
      ++teams_;
      return std::make_unique<Team>();
    }
    std::unique_ptr<Team> team = std::move(idle_.back());
    idle_.pop_back();
    return team;
  }

  std::mutex mutex_;
  std::size_t teams_ = 0;
  std::vector<std::unique_ptr<Team>> idle_;
};

Pool& pool() {
  static Pool* current = [] {
#ifndef _WIN32
    // A forked child has none of its parent's threads.
    pthread_atfork(nullptr, nullptr, [] { current = new Pool; });
#endif
    return new Pool;
  }();
  return *current;
}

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

void run_on_threads(int threads, Body body) { pool().run(threads, body); }

}  // namespace trbm::core
