/// How threads wait for work and for each other, without holding a core that another could use.
#include "support/thread_pool.hpp"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "support/threads.hpp"
#include "trbm/threads.hpp"

#ifndef _WIN32
#include <pthread.h>
#endif

namespace trbm::core {
namespace {

using Body = FunctionRef<void(int)>;

/// How long a thread polls before it sleeps. The phases of an update follow each other faster than
/// a sleeping thread can wake.
constexpr std::chrono::microseconds kTimeAwake(200);

/// Tells waiting threads that an atomic has changed. It takes a lock only if one sleeps.
class Signal {
 public:
  void wait(FunctionRef<bool()> ready) {
    const auto deadline = std::chrono::steady_clock::now() + kTimeAwake;
    while (std::chrono::steady_clock::now() < deadline) {
      if (ready()) return;
      std::this_thread::yield();
    }
    std::unique_lock lock(mutex_);
    ++sleepers_;
    changed_.wait(lock, ready);
    --sleepers_;
  }

  void notify() {
    if (sleepers_ == 0) return;
    const std::scoped_lock lock(mutex_);
    changed_.notify_all();
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::atomic<int> sleepers_ = 0;
};

/// Helper threads that one caller at a time sets to work.
class ThreadPool {
 public:
  explicit ThreadPool(int threads) : threads_(threads) {}
  int threads() const { return threads_; }

  void run(Body body) {
    body_ = &body;
    open_round_ = ++rounds_;
    opened_.notify();
    body(0);
    open_round_ = kClosed;
    left_.wait([&] { return working_ == 0; });
  }

  void help(int worker) {
    for (std::uint64_t round = kClosed, done = kClosed;; done = round) {
      opened_.wait([&] {
        round = open_round_;
        return round != kClosed && round != done;
      });
      if (round == kDismissed) return;
      // Either the caller sees this helper at work, or the helper sees that the round is over.
      ++working_;
      if (open_round_ == round) (*body_)(worker);
      if (--working_ == 0) left_.notify();
    }
  }

  void stop() {
    open_round_ = kDismissed;
    opened_.notify();
  }

 private:
  static constexpr std::uint64_t kClosed = 0, kDismissed = UINT64_MAX;

  int threads_;
  const Body* body_ = nullptr;
  std::uint64_t rounds_ = 0;
  std::atomic<std::uint64_t> open_round_ = kClosed;
  std::atomic<int> working_ = 0;
  Signal opened_, left_;
};

/// Gives each concurrent caller a pool of its own. Idle pools live until the process ends, since
/// joining threads while a library unloads deadlocks on Windows.
class PoolCache {
 public:
  void run(int threads, Body body) {
    std::shared_ptr<ThreadPool> pool = borrow();
    if (!pool || pool->threads() != threads) {
      if (pool) pool->stop();
      pool = start_pool(threads);
    }
    pool->run(body);
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(pool));
  }

 private:
  std::shared_ptr<ThreadPool> borrow() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) return nullptr;
    std::shared_ptr<ThreadPool> pool = std::move(idle_.back());
    idle_.pop_back();
    return pool;
  }

  static std::shared_ptr<ThreadPool> start_pool(int threads) {
    auto pool = std::make_shared<ThreadPool>(threads);
    try {
      start_helpers(threads, [pool](int worker) { pool->help(worker); });
    } catch (const std::system_error&) {
      return pool;  // The threads that did start share the work.
    }
    return pool;
  }

  std::mutex mutex_;
  std::vector<std::shared_ptr<ThreadPool>> idle_;
};

PoolCache& pool() {
  static PoolCache* current = [] {
#ifndef _WIN32
    // A forked child has none of its parent's threads.
    pthread_atfork(nullptr, nullptr, [] { current = new PoolCache; });
#endif
    return new PoolCache;
  }();
  return *current;
}

}  // namespace

void run_on_threads(int threads, Body body) { pool().run(threads, body); }

}  // namespace trbm::core

int trbm::default_threads() { return core::usable_cores(); }
