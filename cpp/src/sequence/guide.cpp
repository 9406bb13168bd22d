#include "sequence/guide.hpp"

#include <array>
#include <numeric>

#include <map>
#include "rbm/solver.hpp"
#include "sequence/online.hpp"

namespace trbm::core {
namespace {

constexpr int kPilots = 8;
/// Correlated units, such as the notes of a chord, each count the same evidence, and that double
/// counting compounds from frame to frame in a gap. So messages are damped, as in loopy belief
/// propagation. The damping reaches kDamping at kFullDepth frames into a gap.
constexpr float kDamping = 0.3F, kFullDepth = 4;
/// Frames with kManyMissing missing entries get the most paths and sweeps, and others
/// proportionally fewer.
constexpr double kManyMissing = 16, kLeastEffort = 0.25, kMostImputePaths = 64;
/// Frames, beyond the longest lag, in which links from the hiddens forget a missing entry.
constexpr int kHiddenMemory = 8;

/// Each lane has one short chain, because the lanes are averaged.
Effort effort_per_lane(const Network& network, int settling) {
  Effort effort = Effort::for_draws(network);
  effort.settling = settling;
  effort.sweeps = 10;
  return effort;
}
constexpr int kPilotSettling = 20, kImputeSettling = 50;

ConditionalRbm add_tilt(const ConditionalRbm& rbm, const Layers& tilts, int row, float temperature,
                        Layers& room) {
  const int n = rbm.rows();
  const Columns& columns = rbm.network->columns();
  const Rows visible = room.visible.top(n), hidden = room.hidden.top(n);
  // A real unit has no bound, so a tilt without its curvature would overshoot.
  row_of(visible, 0) = row_of(tilts.visible.all(), row) * (1 - row_of(columns.real_mask(), 0)) /
                       row_of(columns.precisions(), 0);
  copy(visible.slice(1, n - 1), visible.repeat(0, n - 1));
  ops().mix(visible, 1, rbm.visible_bias, temperature, visible);
  ops().mix(hidden, 1, rbm.hidden_bias, temperature, tilts.hidden.all().repeat(row, n));
  return {rbm.network, visible, hidden};
}

std::vector<Key> lane_keys(Key seed, std::int64_t time, int lanes) {
  std::vector<Key> keys(lanes);
  for (int lane = 0; lane < lanes; ++lane) keys[lane] = derive(seed, time, lane);
  return keys;
}

/// Draws the hiddens and the missing entries of the frame that was read, into the cursor's next
/// frame. `answers` gets the visibles' means and the hiddens' states.
void draw_lanes(Cursor& cursor, Solver& solver, const ConditionalRbm& rbm, const Evidence& evidence,
                Key seed, Layers& answers) {
  const Rows visible = cursor.next(Side::visible), hidden = cursor.next(Side::hidden);
  solver.infer(
      rbm, cursor.observed(), lane_keys(seed, cursor.time(), cursor.lanes()).data(),
      {.visible_mean = answers.visible.all(), .visible = visible, .hidden = answers.hidden.all()},
      evidence.temperature_at(cursor.time()));
  for (const int i : cursor.network().grey()) {
    array_of(visible).col(i) = array_of(answers.visible.all()).col(i);
  }
  if (evidence.history == History::filtered) {
    next_rbm(cursor).hidden_probabilities(visible, hidden);
  } else {
    copy(hidden, answers.hidden.all());
  }
}

void advance_lanes(Cursor& cursor, Key seed) {
  cursor.advance_drawn(lane_keys(seed, cursor.time(), cursor.lanes()).data());
}

/// A few preliminary paths (a pilot run), around which the log-probability of the later evidence is
/// linearised.
class Pilots {
 public:
  /// Row 0 of `tilts` is for the time of `start`.
  Pilots(const Cursor& start, const Evidence& evidence, const Messages& messages, Layers& tilts)
      : network_(start.network()),
        evidence_(evidence),
        messages_(messages),
        tilts_(tilts),
        first_(start.time()),
        settled_(network_, kPilots),
        ahead_(network_, kPilots),
        solver_(network_, effort_per_lane(network_, kPilotSettling), kPilots, &evidence.job),
        answers_(network_, kPilots),
        room_(answers_) {
    settled_.branch_from(start, 0);
  }

  /// Draws paths with the present tilts up to `horizon`, and then updates the tilts in a backward
  /// pass over those paths.
  void revise(std::int64_t horizon, Key key) {
    std::array<int, kPilots> lanes{};
    std::iota(lanes.begin(), lanes.end(), 0);
    frames_.clear();
    for (ahead_.branch_from(settled_, lanes); ahead_.time() < horizon; advance_lanes(ahead_, key)) {
      draw(ahead_, derive(key, 0));
      PilotFrame& frame =
          frames_.emplace_back(PilotFrame{ahead_.time(), room_.visible, room_, room_, {}, {}});
      copy(frame.observed.all(), ahead_.observed());
      for (const Side side : kLayers) {
        copy(frame.biases.of(side), ahead_.biases().of(side));
        copy(frame.values.of(side), ahead_.next(side));
      }
    }
    for (std::size_t i = frames_.size() - 1; i-- > 0;) gather(i, derive(key, 1));
  }

  void settle(std::int64_t time, Key key) {
    for (; settled_.time() < time; advance_lanes(settled_, key)) draw(settled_, key);
  }

 private:
  struct PilotFrame {
    std::int64_t time;
    Buffer observed;
    Layers biases, values;
    /// The means given all the evidence, and given none; empty until they are needed.
    Layers found, expected;
    int depth = 0;  ///< Frames from this one to the next that has an observed entry.
  };

  int row(std::int64_t time) const { return static_cast<int>(time - first_); }
  ConditionalRbm tilted(const ConditionalRbm& rbm, std::int64_t time) {
    return add_tilt(rbm, tilts_, row(time), evidence_.temperature_at(time), room_);
  }

  void draw(Cursor& cursor, Key key) {
    evidence_.read(cursor);
    draw_lanes(cursor, solver_, tilted(next_rbm(cursor), cursor.time()), evidence_, key, answers_);
  }

  /// Finds a frame's means with and without the evidence. The two chains use common random numbers,
  /// so that weak evidence gives a small difference and not noise.
  void solve(PilotFrame& frame, Key key) {
    const std::vector<Key> keys = lane_keys(key, frame.time, kPilots);
    const float temperature = evidence_.temperature_at(frame.time);
    const ConditionalRbm rbm{&network_, frame.biases.visible.all(), frame.biases.hidden.all()};
    frame.found = frame.expected = answers_;
    solver_.infer(rbm, {}, keys.data(), {frame.expected.visible.all(), frame.expected.hidden.all()},
                  temperature);
    const float depth = std::min(static_cast<float>(frame.depth) / kFullDepth, 1.F);
    const float passed_on = 1 - kDamping * depth * depth;
    solver_.infer(add_tilt(rbm, tilts_, row(frame.time), passed_on * temperature, room_),
                  frame.observed.all(), keys.data(),
                  {frame.found.visible.all(), frame.found.hidden.all()}, temperature);
  }

  /// Sums the messages to one frame, and updates its tilt. All later frames must have been updated.
  void gather(std::size_t index, Key key) {
    PilotFrame& frame = frames_[index];
    Layers sums(network_, kPilots), unchanged = sums;
    const bool is_first = row_of(tilts_.visible.all(), row(frame.time)).isZero(0);
    PerSide<std::vector<int>> open;
    open[Side::visible] = places_where_missing(frame.observed.all());
    if (std::ssize(open[Side::visible]) == network_.n_visible())
      frame.depth = frames_[index + 1].depth + 1;
    open[Side::hidden].resize(network_.n_hidden());
    std::iota(open[Side::hidden].begin(), open[Side::hidden].end(), 0);
    for (const Side side : kLayers)
      array_of(unchanged.of(side))(Eigen::placeholders::all, open[side]) = 1;
    for (const Messages::Route& route : messages_.routes()) {
      if (index + route.age >= frames_.size() || open[route.source].empty()) continue;
      PilotFrame& later = frames_[index + route.age];
      if (later.found.visible.rows() == 0) solve(later, key);
      messages_.add(route, open[route.source], frame.values.of(route.source),
                    later.found.of(route.target), later.expected.of(route.target),
                    unchanged.of(route.source), sums.of(route.source));
      const Rows tilt = tilts_.of(route.source).slice(row(frame.time), 1);
      // The next frame's message alone is exact for a Markov chain, and a safe first estimate.
      if (is_first && route.age == 1 && route.source == route.target) {
        average(tilt, sums.of(route.source), kPilots);
        row_of(tilt, 0) *= messages_.is_binary(route.source);
      }
    }
    for (const Side side : kLayers) {
      messages_.pool(side, frame.values.of(side), sums.of(side),
                     tilts_.of(side).slice(row(frame.time), 1));
    }
    evidence_.job.poll();
  }

  const Network& network_;
  const Evidence& evidence_;
  const Messages& messages_;
  Layers& tilts_;
  std::int64_t first_;
  Cursor settled_, ahead_;
  Solver solver_;
  Layers answers_, room_;
  std::vector<PilotFrame> frames_;
};

/// The number of missing entries in each frame from `time` on, until the frames have been complete
/// for longer than any link reaches. Later frames say nothing about these gaps.
std::vector<int> count_missing_ahead(const ImputeTask& task, std::int64_t time) {
  const Layout& layout = task.network.layout();
  const int memory = layout.memory + (layout.has_link_from(Side::hidden) ? kHiddenMemory : 0);
  Buffer frame(1, task.network.n_visible());
  std::vector<int> counts;
  for (std::int64_t last = time; time < task.length() && time <= last + memory; ++time) {
    const auto& [frames, inputs, origin, input_origin] = task.recording;
    counts.push_back(task.network.columns().read(frames, time, origin, frame.all().data));
    if (counts.back() > 0) last = time;
  }
  return counts;
}

/// From kLeastEffort to 1, by how many entries are missing in the frame of a typical missing entry.
/// Where they are few, the rest of the frame all but decides them, and paths differ little.
double share_of_effort(std::span<const int> missing_per_frame) {
  double sum = 0, squares = 0;
  for (const double missing : missing_per_frame) {
    sum += missing;
    squares += missing * missing;
  }
  return std::min(std::ceil(squares / sum / kManyMissing / kLeastEffort) * kLeastEffort, 1.0);
}

struct GuidedPaths {
  GuidedPaths(const ImputeTask& task, int count, double effort)
      : lanes(task.network, count),
        solver(task.network,
               effort_per_lane(task.network, static_cast<int>(kImputeSettling * effort)), count,
               &task.job),
        answers(task.network, count),
        room(answers) {}

  Cursor lanes;
  Solver solver;
  Layers answers, room;
};

/// Records the moments over lanes of the frame that they drew. They are averages of means given the
/// rest of each path, which are far less noisy than the draws (Rao-Blackwellisation).
void write_moments(const ImputeTask& task, Cursor& lanes, const ConditionalRbm& rbm,
                   const Layers& answers) {
  Buffer means = answers.visible, variances = means;
  rbm.visible_fields(answers.hidden.all(), means.all());
  task.network.columns().variances(variances.all(), means.all());
  task.network.columns().means(means.all(), means.all());
  Buffer steadier = answers.visible;
  for (int lane = 0; lane < lanes.lanes() && task.network.layout().has_tracker(); ++lane) {
    const float* observed = lanes.observed().row(lane);
    to_values(task.network, lanes.expected(lane), observed, steadier.all().row(lane));
    to_value_moments(task.network, lanes.expected(lane), observed, means.all().row(lane),
                     variances.all().row(lane));
  }
  for (const int i : places_where_missing(lanes.frame())) {
    const double mean = widened(array_of(steadier.all()).col(i)).mean();
    const double between = (widened(array_of(means.all()).col(i)) - mean).square().mean();
    task.write(lanes.time(), i, mean, between + array_of(variances.all()).col(i).mean());
  }
  for (const Labels& labels : task.network.columns().embeddings()) {
    if (!std::isnan(lanes.frame().data[labels.first()])) continue;
    Eigen::ArrayXd votes = Eigen::ArrayXd::Zero(labels.count());
    for (int i = 0; i < lanes.lanes(); ++i)
      ++votes[labels.nearest(lanes.next(Side::visible).row(i))];
    task.write_label(lanes.time(), labels, votes);
  }
}

}  // namespace

Guide::Guide(const Cursor& start, const Evidence& evidence, const Messages& messages, Key seed,
             int rounds)
    : first_(start.time()),
      tilts_(start.network(),
             evidence.lookahead > 0 ? static_cast<int>(evidence.end - first_) : 0) {
  if (evidence.lookahead == 0) return;
  Pilots pilots(start, evidence, messages, tilts_);
  for (std::int64_t time = first_; time < evidence.end;) {
    const auto [horizon, next] = evidence.horizon_and_block(time);
    for (int round = 0; round < rounds; ++round) {
      pilots.revise(horizon, derive(seed, time, round + 1));
    }
    if (next < evidence.end) pilots.settle(next, derive(seed, time, 0));
    time = next;
  }
}

ConditionalRbm Guide::tilt(const ConditionalRbm& rbm, std::int64_t time, float temperature,
                           Layers& room) const {
  if (time - first_ >= tilts_.visible.rows()) return rbm;
  return add_tilt(rbm, tilts_, static_cast<int>(time - first_), temperature, room);
}

void smooth_guided(const ImputeTask& task, const Messages& messages, std::optional<int> paths) {
  const Network& network = task.network;
  Cursor certain(network, 1);
  std::map<double, GuidedPaths> by_effort;
  const auto read = [&](Cursor& cursor) { cursor.read(task.recording); };
  while (certain.time() < std::min(task.length(), task.end_kept)) {
    read(certain);
    if (certain.missing() == 0) {
      pass_frame(certain);
      task.job.advance(1);
      task.job.poll();
      continue;
    }
    const std::vector<int> missing = count_missing_ahead(task, certain.time());
    const Evidence evidence{read, certain.time() + std::ssize(missing), task.lookahead, task.job};
    const std::size_t in_sight = std::min(missing.size(), std::size_t{1} + task.lookahead);
    const double effort = paths ? 1 : share_of_effort(std::span(missing).first(in_sight));
    auto& [lanes, solver, answers, room] =
        by_effort
            .try_emplace(effort, task, paths.value_or(static_cast<int>(kMostImputePaths * effort)),
                         effort)
            .first->second;
    const Guide guide(certain, evidence, messages, derive(task.seed, 0), effort > 0.5 ? 2 : 1);
    for (lanes.branch_from(certain, 0); lanes.time() < std::min(evidence.end, task.end_kept);) {
      read(lanes);
      const ConditionalRbm rbm = guide.tilt(next_rbm(lanes), lanes.time(), 1, room);
      draw_lanes(lanes, solver, rbm, evidence, derive(task.seed, 1), answers);
      if (lanes.missing() > 0) write_moments(task, lanes, rbm, answers);
      advance_lanes(lanes, task.seed);
      task.job.advance(1);
    }
    certain.branch_from(lanes, 0);
  }
}

}  // namespace trbm::core
