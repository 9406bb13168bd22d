#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "rbm/interval_mass.hpp"
#include "sequence/online.hpp"
#include "support/state.hpp"
#include "units/novelty.hpp"

namespace trbm::core {

/// One live sequence, as a Stream or a Detector keeps it. Only the constructor allocates.
struct StreamState {
  StreamState(const Model& shared, std::vector<std::string> names);
  StreamState(const StreamState&) = delete;

  /// These check the caller's values and pass them to the cursor. Read the inputs first.
  void read_inputs(std::span<const double> inputs);
  void read(std::span<const double> frame);
  /// Advances past the frame that was read, and returns the top layer's hidden probabilities.
  const float* step(std::span<const double> frame);
  double score(std::span<const double> frame, std::span<const double> inputs);
  /// The expected next frame, given the inputs that were read.
  std::span<const double> predict();
  void reset();
  void transfer(StateTransfer& state);

  Model model;
  std::vector<std::string> column_names;
  Origin origin{"the stream's next values", -1, &column_names};
  OnlineFilter filter;
  Cursor& cursor = filter.cursor();
  Novelty novelty{cursor.network().columns()};
  bool converged = true;

 private:
  double log_partition(ConstRows frame, bool clamped);

  std::optional<Solver> scorer_;
  std::optional<IntervalMass> mass_;
  std::vector<double> predicted_;
};

}  // namespace trbm::core
