#pragma once

#include <cstddef>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "trbm/export.hpp"
#include "trbm/model.hpp"

namespace trbm {

struct DetectorOptions {
  double false_alarm_rate = 0.01;  ///< The share of normal rows that may be flagged.
  /// The longest average that is watched, in rows; 64 by default. 1 judges each row alone.
  std::optional<int> window;
};

/// What a detector says of one row.
struct Verdict {
  bool anomalous = false;  ///< Whether `evidence` exceeds 1.
  /// The strongest sign of a fault, over what it takes to raise an alarm. It is NaN for an empty
  /// row, and for the first rows of a sequence, which the model's links cannot yet predict.
  double evidence = 0;
  int column = -1;  ///< The one most to blame, or -1 for an empty row.
};

/// Raises alarms on one sequence, frame by frame. It finds spikes, shifts of level, frozen and
/// noisy sensors, and columns that stop following the others; docs/anomalies.md gives the method.
/// Like a Stream, it serves one thread at a time, and its steps allocate only where a Stream's do.
class TRBM_API Detector {
 public:
  /// Calibrates on normal data that the model was not fitted to. Not for stacks.
  Detector(const Model& model, const Data& held_out, const DetectorOptions& options = {},
           const RunOptions& run = {});
  Detector(Detector&&) noexcept;
  Detector& operator=(Detector&&) noexcept;
  ~Detector();

  const Model& model() const;
  const std::vector<std::string>& column_names() const;  ///< Those of the held-out data, if any.

  /// Judges the next frame and advances. A refused frame changes nothing.
  Verdict step(std::span<const double> frame, std::span<const double> inputs = {});
  /// As Stream::score, so call it before step(). The verdict does not need it.
  double score(std::span<const double> frame, std::span<const double> inputs = {});
  /// Starts a new sequence, and forgets all but the held-out data.
  void reset();
  /// What step() would say of each row, with a reset() before each sequence. It changes nothing.
  std::vector<Verdict> scan(const Data& data, const RunOptions& run = {}) const;

  /// The file holds the model, the calibration and the sequence so far. It is written atomically.
  void save(const std::filesystem::path& path) const;
  static Detector load(const std::filesystem::path& path);
  std::string to_bytes() const;
  static Detector from_bytes(std::string_view bytes);

 private:
  struct State;
  explicit Detector(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace trbm
