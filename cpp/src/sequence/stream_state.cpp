#include "sequence/stream_state.hpp"

#include <array>
#include <cmath>
#include <utility>

#include "model/access.hpp"
#include "rbm/score_queue.hpp"

namespace trbm::core {
namespace {

constexpr int kStreamPairs = 8, kFirstStreamSteps = 128, kMostStreamSteps = 8192;
/// The largest accepted gap between forward and reverse annealing, in nats. Their midpoint errs by
/// about half of it.
constexpr double kStreamTolerance = 0.2;

}  // namespace

StreamState::StreamState(const Model& shared, std::vector<std::string> names)
    : model(shared), column_names(std::move(names)), filter(model), predicted_(model.n_visible()) {
  if (model.n_layers() > 1) return;
  scorer_.emplace(cursor.network(), Effort::for_scores(HUGE_VAL), kStreamPairs);
  mass_.emplace(cursor.network());
}

void StreamState::read_inputs(std::span<const double> inputs) {
  require(inputs.size() == model.n_inputs(), "the model takes ", model.n_inputs(),
          " known inputs per frame, not ", inputs.size());
  cursor.read_inputs({inputs.data(), 1, inputs.size()}, 0, {"the stream's next inputs"});
}

void StreamState::read(std::span<const double> frame) {
  require(frame.size() == model.n_visible(), "the frame has ", frame.size(),
          " columns, but the model has ", model.n_visible());
  cursor.read_frame({frame.data(), 1, frame.size()}, 0, origin);
}

const float* StreamState::step(std::span<const double> frame) {
  novelty.advance(frame.data());
  return filter.step();
}

/// Enumerates, or anneals with ever more steps until the two directions agree. If they never do, it
/// returns the estimate that gives the lower score.
double StreamState::log_partition(ConstRows frame, bool clamped) {
  const ConditionalRbm rbm = next_rbm(cursor);
  const float* observed = clamped ? frame.data : nullptr;
  if (Enumeration* solved = scorer_->exact(observed)) return solved->solve(rbm, 0, observed);
  for (int steps = kFirstStreamSteps;; steps *= 4) {
    std::array<LogZRequest, kStreamPairs> pairs{};
    for (int i = 0; i < kStreamPairs; ++i) {
      pairs[i] = {0, clamped, derive(kScoringSeed, steps, i), 1.0 / kStreamPairs};
    }
    scorer_->log_partitions(rbm, frame, pairs, steps, [](double /*done*/) {});
    const Disagreement found = Disagreement::of(pairs);
    double middle = found.gap / 2;
    for (const LogZRequest& pair : pairs) middle += pair.result.forward / kStreamPairs;
    if (found.worst() <= kStreamTolerance) return middle;
    if (steps < kMostStreamSteps) continue;
    converged = false;
    return middle + (clamped ? -1 : 1) * std::abs(found.gap) / 2;
  }
}

double StreamState::score(std::span<const double> frame, std::span<const double> inputs) {
  const Columns& columns = Access::only_layer(model, "score").columns();
  read_inputs(inputs);
  read(frame);
  converged = true;
  const float* observed = cursor.frame().data;
  if (const int grey = columns.first_grey(observed); grey >= 0) {
    require(false, origin.column(columns.column_of(grey)), " of the frame holds ", observed[grey],
            kWhyNotGrey);
  }
  const double novel = novelty.log_probability(frame.data());
  if (cursor.missing() == columns.size()) return novelty.any_in(frame.data()) ? novel : NAN;
  const ConstRows seen = cursor.observed();
  return novel + log_partition(seen, true) - log_partition(seen, false) +
         columns.log_unit_change(seen.data) + cursor.log_change(0) +
         mass_->log_ratio(next_rbm(cursor), seen, cursor.intervals(0));
}

std::span<const double> StreamState::predict() {
  filter.predict(predicted_.data());
  novelty.mix(nullptr, predicted_.data(), nullptr);
  return predicted_;
}

void StreamState::reset() {
  filter.reset();
  novelty.reset();
}

void StreamState::transfer(StateTransfer& state) { state(filter, novelty); }

}  // namespace trbm::core
