#include "support/job.hpp"

#include <algorithm>
#include <array>
#include <exception>
#include <mutex>

#include "kernels/denormals.hpp"
#include "support/require.hpp"
#include "support/thread_pool.hpp"
#include "support/threads.hpp"

namespace trbm::core {
namespace {

constexpr int kMaxThreads = 1024;
constexpr int kSmallestBlock = 16;
constexpr std::chrono::milliseconds kReportInterval(50);

/// Unwinds a task whose job is ending because of another task's exception.
struct Abandoned : std::exception {};

/// The task that this thread is running. Tasks before a failed one keep running, so that the error
/// that is reported is always the earliest, whatever the number of threads.
thread_local std::size_t current_task = 0;

}  // namespace

Job::Job(const RunOptions& run)
    : report_(run.progress), threads_(run.threads == 0 ? usable_cores() : run.threads) {
  require(run.threads >= 0 && run.threads <= kMaxThreads, "the number of threads must be at most ",
          kMaxThreads, " and not negative, not ", run.threads);
}

void Job::parallel_for(std::size_t tasks, Task task) { run(tasks, task, Dealing::in_turn, true); }

void Job::parallel_for_whole(std::size_t tasks, Task task) {
  run(tasks, task, Dealing::in_turn, false);
}

void Job::for_blocks(int rows, int most, Block block) {
  if (rows == 0) return;
  const int needed = (rows + most - 1) / most;
  const int balanced = (needed + threads_ - 1) / threads_ * threads_;
  const auto blocks =
      static_cast<std::size_t>(std::max(needed, std::min(balanced, rows / kSmallestBlock)));
  const auto task = [&](std::size_t i, int worker) {
    const auto first = static_cast<int>(i * rows / blocks);
    block(first, static_cast<int>((i + 1) * rows / blocks) - first, worker);
  };
  run(blocks, task, Dealing::adjacent, true);
}

void Job::run(std::size_t tasks, Task task, Dealing dealing, bool polling) {
  const int workers = tasks <= 1 ? 1 : threads_;
  std::array<std::atomic<std::size_t>, kMaxThreads> taken{};
  const auto next_of = [&](std::size_t owner) {
    const std::size_t n = taken[owner]++;
    if (dealing == Dealing::in_turn) return owner + n * workers;
    const std::size_t i = owner * tasks / workers + n;
    return i < (owner + 1) * tasks / workers ? i : tasks;
  };
  std::mutex failure_mutex;
  std::exception_ptr failure;

  const auto work = [&](int worker) {
    const kernels::DenormalMode flushed(true);
    for (int emptied = 0; emptied < workers;) {
      const std::size_t i = next_of((worker + emptied) % workers);
      if (i >= tasks || i >= dropped_from_ || interrupted_) {
        ++emptied;
        continue;
      }
      try {
        current_task = i;
        task(i, worker);
        if (polling) poll();
      } catch (const Abandoned&) {
        continue;
      } catch (...) {
        const std::scoped_lock lock(failure_mutex);
        if (i > dropped_from_) continue;
        failure = std::current_exception();
        dropped_from_ = i;
      }
    }
  };
  if (workers == 1) {
    work(0);
  } else {
    run_on_threads(threads_, work);
  }
  dropped_from_ = kNone;
  interrupted_ = false;
  if (failure) std::rethrow_exception(failure);
}

void Job::begin(std::string_view stage, double total) {
  stage_ = stage;
  total_ = total;
  done_ = 0;
}

void Job::advance(double amount) {
  double seen = done_;
  while (!done_.compare_exchange_weak(seen, seen + amount)) {
  }
}

void Job::poll() {
  if (interrupted_ || current_task >= dropped_from_) throw Abandoned();
  if (!report_ || std::this_thread::get_id() != owner_) return;
  if (std::chrono::steady_clock::now() - reported_ < kReportInterval) return;
  const kernels::DenormalMode kept(false);
  try {
    report_(Progress{stage_, done_, total_});
  } catch (...) {
    interrupted_ = true;
    throw;
  }
  reported_ = std::chrono::steady_clock::now();
}

}  // namespace trbm::core
