#include "learning/long_run/activity.hpp"

#include <array>
#include <cmath>
#include <numbers>
#include <numeric>

#include "data/pieces.hpp"
#include "model/access.hpp"

namespace trbm::core {
namespace {

using Eigen::ArrayXd;

constexpr std::size_t kMostFramesRead = 1 << 18;
constexpr int kBurnIn = 128;
constexpr double kSmoothingFrames = 4;

constexpr std::array kSums = {&Activity::frames,       &Activity::total,  &Activity::squares,
                              &Activity::quiet_frames, &Activity::bursts, &Activity::in_bursts};

}  // namespace

ArrayXd event_units(const Columns& columns) {
  return ArrayXd::NullaryExpr(columns.size(), [&](Eigen::Index i) {
    const UnitKind* kind = &columns.group_of(static_cast<int>(i)).kind();
    return kind == &kBinary || kind == &kSparseCount ? 1.0 : 0.0;
  });
}

Activity& Activity::operator+=(const Activity& other) {
  events += other.events;
  seen += other.seen;
  for (const auto sum : kSums) this->*sum += other.*sum;
  return *this;
}

void Activity::sum_over(const Communicator& communicator) {
  communicator.sum(events.data(), events.size());
  communicator.sum(seen.data(), seen.size());
  for (const auto sum : kSums) this->*sum = communicator.sum(this->*sum);
}

ActivityCounter::ActivityCounter(const Columns& columns, const ArrayXd& means,
                                 Thresholds thresholds)
    : columns_(&columns),
      is_event_(event_units(columns)),
      means_(means * is_event_),
      values_(columns.n_columns()),
      thresholds_(thresholds),
      sums_(columns.size()) {}

void ActivityCounter::add(const float* frame) {
  columns_->to_user_units(frame, values_.data(), true);
  double events = 0, usual = 0;
  for (int i = 0; i < columns_->size(); ++i) {
    if (is_event_[i] == 0 || std::isnan(frame[i])) continue;
    sums_.events[i] += values_[columns_->column_of(i)];
    ++sums_.seen[i];
    events += columns_->center()[i] + columns_->scale()[i] * frame[i];
    usual += means_[i];
  }
  if (usual == 0) return;
  activity_ += (events * means_.sum() / usual - activity_) / kSmoothingFrames;
  ++sums_.frames;
  sums_.total += activity_;
  sums_.squares += activity_ * activity_;
  if (!in_burst_) {
    ++sums_.quiet_frames;
    if (activity_ > thresholds_.start) ++sums_.bursts;
  }
  in_burst_ = activity_ > (in_burst_ ? thresholds_.end : thresholds_.start);
  if (in_burst_) sums_.in_bursts += activity_;
}

Activity activity_of_data(const Network& network, const Data& data, const ArrayXd& means,
                          Thresholds thresholds, const Communicator& communicator) {
  Buffer frame(1, network.n_visible());
  ActivityCounter counter(network.columns(), means, thresholds);
  for (const Piece& piece : thin_out(whole_sequences(data), kMostFramesRead)) {
    for (std::size_t t = piece.begin; t < piece.end; ++t) {
      network.columns().read(data.sequences[piece.sequence], t, Origin::of(data, piece.sequence),
                             frame.all().data);
      counter.add(frame.all().data);
    }
  }
  Activity total = counter.take();
  total.sum_over(communicator);
  return total;
}

std::vector<Activity> Rollouts::run(const Network& network, const Effort& effort, int groups,
                                    int frames) {
  if (data_.n_frames() == 0) return {};
  const Model model = Access::wrap(network);
  while (std::ssize(pasts_) < groups) {
    pasts_.emplace_back(network, kLanes);
    inputs_.emplace_back(0, network.n_inputs());
    counters_.insert(counters_.end(), kLanes, fresh_);
  }
  std::vector<Activity> result(static_cast<std::size_t>(groups) * kLanes, Activity(0));
  Solvers solvers(*Access::layers(model).front(), effort, kLanes, job_);
  job_.parallel_for(groups, [&](std::size_t task, int worker) {
    const auto group = static_cast<int>(task);
    const std::int64_t first = std::max<std::int64_t>(pasts_[group].time(), kBurnIn);
    read_inputs(group, first + frames, inputs_[group]);
    const SampleOptions options{.inputs = inputs_[group]};
    Paths paths(model, options, kLanes, solvers[worker]);
    std::array<int, kLanes> lanes{};
    std::iota(lanes.begin(), lanes.end(), 0);
    paths.cursor(0).branch_from(pasts_[group], lanes);
    while (paths.cursor(0).time() < first + frames) {
      const ConstRows drawn = paths.draw(seed_, group * kLanes);
      for (int i = 0; i < kLanes; ++i) {
        ActivityCounter& counter = counters_[group * kLanes + i];
        counter.add(drawn.row(i));
        if (paths.cursor(0).time() == kBurnIn) counter.take();
      }
    }
    pasts_[group].branch_from(paths.cursor(0), lanes);
    for (int i = 0; i < kLanes; ++i)
      result[group * kLanes + i] = counters_[group * kLanes + i].take();
  });
  return result;
}

/// Extends a group's inputs to this many frames, by stretches of the data that are spread evenly
/// over it (a Weyl sequence).
void Rollouts::read_inputs(int group, std::size_t frames, Matrix<double>& inputs) const {
  if (inputs.cols == 0) return;
  const std::vector<std::size_t> starts = first_rows(data_);
  const std::size_t total = data_.n_frames();
  const double place =
      group * std::numbers::phi + static_cast<double>(frames) * std::numbers::sqrt2;
  auto row = static_cast<std::size_t>(std::fmod(place, 1) * static_cast<double>(total));
  inputs.values.resize(frames * inputs.cols);
  for (; inputs.rows < frames; ++inputs.rows, row = (row + 1) % total) {
    const std::size_t sequence = sequence_at(starts, row);
    read_raw(data_.inputs[sequence], row - starts[sequence], inputs.row(inputs.rows));
  }
}

}  // namespace trbm::core
