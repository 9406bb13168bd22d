/// How a computation runs: threads, randomness and progress.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string_view>

#include "trbm/export.hpp"

namespace trbm {

struct Progress {
  std::string_view stage;  ///< Such as "training" or "annealing".
  double done = 0;         ///< In units of the stage, out of `total`.
  double total = 0;        ///< May change while the stage runs.
};

struct RunOptions {
  /// 0 uses every core that this process may really use. Results never depend on it.
  int threads = 0;
  /// The same seed gives the same bits on the same kernel set. Without one, training and sampling
  /// draw a fresh seed, while estimates (predictions, scores, imputations) use a fixed one.
  std::optional<std::uint64_t> seed;
  /// Called on the calling thread about every 50 ms. An exception that it throws ends the
  /// computation and reaches the caller.
  std::function<void(const Progress&)> progress;
};

/// The kernel set in use: "amx", "avx512", "avx2", "neon" or "baseline". The environment variable
/// TRBM_KERNELS, read once, overrides the choice; a set that this processor cannot run throws.
TRBM_API std::string_view kernel_set();

}  // namespace trbm
