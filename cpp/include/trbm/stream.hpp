#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "trbm/export.hpp"
#include "trbm/model.hpp"

namespace trbm {

namespace core {
struct StreamState;
}  // namespace core

/// Filters one sequence frame by frame, on the calling thread. Steps do not allocate, except in a
/// thread's first calls if a column is neither binary nor Gaussian. Streams are independent: many
/// may share a model, each used by one thread at a time. A returned span is valid until the next
/// call. `inputs` are the known inputs of the frame in question.
class TRBM_API Stream {
 public:
  /// Error messages use the `column_names`, if any.
  explicit Stream(const Model& model, std::vector<std::string> column_names = {});
  Stream(Stream&&) noexcept;
  Stream& operator=(Stream&&) noexcept;
  ~Stream();

  const Model& model() const;

  /// Advances by one frame and returns its row of Model::filter. A refused frame changes nothing.
  std::span<const float> step(std::span<const double> frame, std::span<const double> inputs = {});
  /// The log-probability of `frame` as the next one, without advancing. NaN for an empty frame.
  double score(std::span<const double> frame, std::span<const double> inputs = {});
  /// False if the last score's annealing ended before its two directions agreed. That score is then
  /// the pessimistic one.
  bool converged() const;
  /// The expected next frame, without advancing.
  std::span<const double> predict(std::span<const double> inputs = {});
  /// The futures of the frames so far, without advancing. The options' inputs are those of the
  /// horizon alone. This call allocates, and may use several threads. Not for stacks.
  Forecast forecast(std::size_t horizon, const ForecastOptions& options = {},
                    const RunOptions& run = {}) const;
  /// Starts a new sequence.
  void reset();

  /// The file holds the model and the sequence so far. It is written atomically.
  void save(const std::filesystem::path& path) const;
  static Stream load(const std::filesystem::path& path);
  std::string to_bytes() const;
  static Stream from_bytes(std::string_view bytes);

 private:
  std::unique_ptr<core::StreamState> state_;
};

}  // namespace trbm
