#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <thread>

#include "support/function_ref.hpp"
#include "trbm/run.hpp"

namespace trbm::core {

/// One call of the public API: its threads, its progress and the way to interrupt it.
class Job {
 public:
  using Task = FunctionRef<void(std::size_t task, int worker)>;
  using Block = FunctionRef<void(int first, int count, int worker)>;

  explicit Job(const RunOptions& run);

  /// Workers are numbered below this.
  int threads() const { return threads_; }

  /// Runs every task, with denormals flushed, and polls between tasks. If one throws, later ones
  /// are dropped and the exception of the earliest task is rethrown. Task i goes to worker i %
  /// threads unless another runs out of work, so a task's memory stays in one core's cache between
  /// calls.
  void parallel_for(std::size_t tasks, Task task);
  /// The same without polling, for work that must not be left half done.
  void parallel_for_whole(std::size_t tasks, Task task);
  /// Cuts `rows` into even blocks of at most `most`. The cuts depend on the number of threads, so
  /// a row's result must not depend on its neighbours. A worker starts on adjacent blocks.
  void for_blocks(int rows, int most, Block block);

  /// Starts a stage of the progress report. `stage` must be a literal.
  void begin(std::string_view stage, double total);
  void advance(double amount);  ///< From any thread.
  /// Reports progress if that is due, and throws if the job is ending. Tasks that take more than
  /// about 50 ms call it as they go, from any thread.
  void poll();

 private:
  /// How tasks are first assigned to workers: round-robin, or in contiguous ranges.
  enum class Dealing : std::uint8_t { in_turn, adjacent };
  static constexpr std::size_t kNone = SIZE_MAX;

  void run(std::size_t tasks, Task task, Dealing dealing, bool polling);

  std::function<void(const Progress&)> report_;
  int threads_;
  std::thread::id owner_ = std::this_thread::get_id();
  std::chrono::steady_clock::time_point reported_ = std::chrono::steady_clock::now();
  std::string_view stage_ = "preparing";
  double total_ = 0;
  std::atomic<double> done_ = 0;
  std::atomic<std::size_t> dropped_from_ = kNone;
  std::atomic<bool> interrupted_ = false;
};

}  // namespace trbm::core
