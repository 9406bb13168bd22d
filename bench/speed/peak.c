/* Prints one core's peak in float32 GFLOP/s. Compile it for the processor that runs it. */
#include <stdio.h>
#include <time.h>

#if defined(__AVX512F__)
enum { kBytes = 64, kSums = 24 };
#elif defined(__AVX__)
enum { kBytes = 32, kSums = 12 };
#else
enum { kBytes = 16, kSums = 24 };
#endif
enum { kSteps = 200000, kRounds = 500 };

typedef float Vector __attribute__((vector_size(kBytes)));

static volatile Vector unknown;

static double now(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

int main(void) {
  double best = 1e9;
  for (int round = 0; round < kRounds; ++round) {
    const Vector factor = unknown + 0.5F;
    Vector sums[kSums];
    for (int i = 0; i < kSums; ++i) sums[i] = unknown;
    const double started = now();
    for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll 24
      for (int i = 0; i < kSums; ++i) sums[i] = sums[i] * factor + factor;
    }
    for (int i = 1; i < kSums; ++i) sums[0] += sums[i];
    unknown = sums[0] * 0;
    const double seconds = now() - started;
    if (seconds < best) best = seconds;
  }
  printf("%f\n", 2.0 * kSums * kSteps * kBytes / sizeof(float) / best / 1e9);
}
