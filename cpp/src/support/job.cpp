#include "support/job.hpp"

#include <algorithm>
#include <array>
#include <exception>
#include <mutex>

#include "kernels/denormals.hpp"
#include "support/require.hpp"
#include "support/threads.hpp"

namespace trbm::core {
namespace {

constexpr int kMaxThreads = 1024;
constexpr int kSmallestBlock = 16;
constexpr std::chrono::milliseconds kReportInterval(50);

/// Unwinds a task whose job is ending because of another task's exception.
struct Abandoned : std::exception {};

}  // namespace

Job::Job(const RunOptions& run)
    : report_(run.progress), threads_(run.threads == 0 ? usable_cores() : run.threads) {
  require(run.threads >= 0 && run.threads <= kMaxThreads, "the number of threads must be at most ",
          kMaxThreads, " and not negative, not ", run.threads);
}

void Job::parallel_for(std::size_t tasks, Task task) { run(tasks, task, true); }

void Job::parallel_for_whole(std::size_t tasks, Task task) { run(tasks, task, false); }

void Job::for_blocks(int rows, int most, Block block) {
  if (rows == 0) return;
  const int needed = (rows + most - 1) / most;
  const int balanced = (needed + threads_ - 1) / threads_ * threads_;
  const auto blocks =
      static_cast<std::size_t>(std::max(needed, std::min(balanced, rows / kSmallestBlock)));
  parallel_for(blocks, [&](std::size_t task, int worker) {
    // A worker's own tasks become adjacent blocks, whatever their size.
    const std::size_t owner = task % threads_;
    const std::size_t i =
        owner * (blocks / threads_) + std::min(owner, blocks % threads_) + task / threads_;
    const auto first = static_cast<int>(i * rows / blocks);
    block(first, static_cast<int>((i + 1) * rows / blocks) - first, worker);
  });
}

void Job::run(std::size_t tasks, Task task, bool polling) {
  const int workers = tasks <= 1 ? 1 : threads_;
  std::array<std::atomic<std::size_t>, kMaxThreads> next;
  for (int worker = 0; worker < workers; ++worker) next[worker] = worker;
  std::mutex failure_mutex;
  std::exception_ptr failure;
  std::atomic<std::size_t> failed_task = tasks;

  const auto work = [&](int worker) {
    const kernels::DenormalMode flushed(true);
    for (int emptied = 0; emptied < workers;) {
      const std::size_t i = next[(worker + emptied) % workers].fetch_add(workers);
      if (i >= failed_task) {
        ++emptied;
        continue;
      }
      try {
        task(i, worker);
        if (polling) poll();
      } catch (const Abandoned&) {
        return;
      } catch (...) {
        const std::scoped_lock lock(failure_mutex);
        ending_ = true;
        if (i < failed_task) {
          failed_task = i;
          failure = std::current_exception();
        }
      }
    }
  };
  // The team keeps its size whatever the number of tasks: OpenMP ends threads that it leaves out.
  if (workers == 1) {
    work(0);
  } else {
    run_on_threads(threads_, work);
  }
  ending_ = false;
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
  if (ending_) throw Abandoned();
  if (!report_ || std::this_thread::get_id() != owner_) return;
  if (std::chrono::steady_clock::now() - reported_ < kReportInterval) return;
  const kernels::DenormalMode kept(false);
  report_(Progress{stage_, done_, total_});
  reported_ = std::chrono::steady_clock::now();
}

}  // namespace trbm::core
