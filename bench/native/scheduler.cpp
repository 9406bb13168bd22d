/// Times Job's scheduler beside OpenMP's work-sharing loops, on an idle machine and on a busy one.
/// The work has the shape of training: many short parallel phases, each of which ends in a barrier.
#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <thread>
#include <vector>

#include "support/job.hpp"

namespace {

constexpr int kPhases = 2000, kTasks = 16, kStepsPerTask = 1000, kRounds = 7;

struct alignas(64) Result {
  double value = 2;
};
std::array<Result, kTasks> results;

void work(std::size_t task) {
  double value = results[task].value;
  for (int step = 0; step < kStepsPerTask; ++step) value = std::sqrt(value + step);
  results[task].value = value;
}

void with_job() {
  trbm::core::Job job({});
  for (int phase = 0; phase < kPhases; ++phase)
    job.parallel_for(kTasks, [](std::size_t task, int /*worker*/) { work(task); });
}

void with_static_loops() {
  for (int phase = 0; phase < kPhases; ++phase) {
#pragma omp parallel for schedule(static)
    for (int task = 0; task < kTasks; ++task) work(task);
  }
}

void with_dynamic_loops() {
  for (int phase = 0; phase < kPhases; ++phase) {
#pragma omp parallel for schedule(dynamic)
    for (int task = 0; task < kTasks; ++task) work(task);
  }
}

double median_milliseconds(void (*run)()) {
  std::array<double, kRounds> times{};
  for (double& time : times) {
    const auto started = std::chrono::steady_clock::now();
    run();
    time = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - started)
               .count();
  }
  std::ranges::sort(times);
  return times[kRounds / 2];
}

void print_row(const char* name, void (*run)()) {
  std::printf("| `%s` |", name);
  for (const int busy : {0, 1, 3}) {
    std::atomic<bool> done = false;
    std::vector<std::thread> rivals(busy);
    for (std::thread& rival : rivals) {
      rival = std::thread([&done] {
        while (!done) {
        }
      });
    }
    std::printf(" %.0f |", median_milliseconds(run));
    done = true;
    for (std::thread& rival : rivals) rival.join();
  }
  std::puts("");
}

}  // namespace

int main() {
  std::puts("| Milliseconds | Idle | 1 busy thread | 3 busy threads |\n|---|--:|--:|--:|");
  print_row("schedule(static)", with_static_loops);
  print_row("schedule(dynamic)", with_dynamic_loops);
  // Last, because libgomp stops spinning once its threads outnumber the cores, and Job keeps some.
  print_row("Job", with_job);
}
