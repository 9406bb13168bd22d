#include "trbm/detector.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "alarms/judge.hpp"
#include "data/pieces.hpp"
#include "file/disk.hpp"
#include "file/state_file.hpp"
#include "kernels/denormals.hpp"
#include "model/access.hpp"
#include "support/job.hpp"
#include "support/per_worker.hpp"

namespace trbm {

using namespace core;

namespace {

constexpr int kDefaultWindow = 64;

/// Calls `visit(row, t, signals, worker)` for all rows. Threads divide the sequences.
template <class Visit>
void read_signals(const Model& model, const Data& data, Job& job, const Visit& visit) {
  const std::vector<std::size_t> starts = first_rows(data);
  PerWorker<std::unique_ptr<SignalReader>> readers(
      job, [&] { return std::make_unique<SignalReader>(model, data.column_names); });
  job.parallel_for(data.sequences.size(), [&](std::size_t sequence, int worker) {
    const Recording recording = Recording::of(data, sequence);
    SignalReader& reader = *readers[worker];
    reader.reset();
    // The stream would refuse the same values, but its error would not name the frame.
    Cursor checker(reader.stream().cursor.network(), 1);
    std::vector<double> frame(model.n_visible()), inputs(model.n_inputs());
    for (std::size_t t = 0; t < recording.frames.rows; ++t) {
      checker.read_inputs(recording.inputs, t, recording.input_origin);
      checker.read_frame(recording.frames, t, recording.origin);
      read_raw(recording.frames, t, frame.data());
      if (!inputs.empty()) read_raw(recording.inputs, t, inputs.data());
      visit(starts[sequence] + t, t, reader.step(frame, inputs), worker);
      job.advance(1);
      job.poll();
    }
  });
}

Judge::History history_of_signals(const Model& model, const Data& data, const RunOptions& run) {
  check_data(data, model.n_visible(), model.n_inputs());
  Job job(run);
  job.begin("calibrating", static_cast<double>(data.n_frames()));
  const Eigen::ArrayXXd blank = Eigen::ArrayXXd::Zero(static_cast<Eigen::Index>(model.n_visible()),
                                                      static_cast<Eigen::Index>(data.n_frames()));
  Judge::History history{blank, blank, blank};
  read_signals(model, data, job, [&](std::size_t row, std::size_t, const Signals& signals, int) {
    const auto place = static_cast<Eigen::Index>(row);
    history.residual.col(place) = signals.residual;
    history.change.col(place) = signals.change;
    history.level.col(place) = signals.level;
  });
  return history;
}

}  // namespace

struct Detector::State {
  State(const Model& shared, std::vector<std::string> names, int longest)
      : window(longest),
        reader(shared, std::move(names)),
        calibrated(Access::layers(shared).front()->columns(), window),
        judge(calibrated) {}

  int window;
  SignalReader reader;
  Judge calibrated, judge;  ///< As at the start of a sequence, and now.
};

Detector::Detector(const Model& model, const Data& held_out, const DetectorOptions& options,
                   const RunOptions& run) {
  const double rate = options.false_alarm_rate;
  require(rate > 0 && rate < 1, "false_alarm_rate must lie between 0 and 1, not ", rate);
  require(options.window.value_or(1) > 0, "window must be at least 1");
  Judge::History normal = history_of_signals(model, held_out, run);
  const Eigen::Index rows = (!normal.residual.isNaN()).colwise().any().count();
  require(static_cast<double>(rows) * rate >= 1, "held_out has ", rows,
          " rows with a score, too few for a false_alarm_rate of ", rate);
  require(options.window.value_or(1) <= rows, "held_out has ", rows,
          " rows with a score, too few for that window");
  const auto automatic = static_cast<int>(std::clamp<Eigen::Index>(rows / 2, 1, kDefaultWindow));
  state_ =
      std::make_unique<State>(model, held_out.column_names, options.window.value_or(automatic));
  state_->calibrated.calibrate(std::move(normal), rate);
  reset();
}

Detector::Detector(std::unique_ptr<State> state) : state_(std::move(state)) {}
Detector::Detector(Detector&&) noexcept = default;
Detector& Detector::operator=(Detector&&) noexcept = default;
Detector::~Detector() = default;

const Model& Detector::model() const { return state_->reader.stream().model; }
const std::vector<std::string>& Detector::column_names() const {
  return state_->reader.stream().column_names;
}

Verdict Detector::step(std::span<const double> frame, std::span<const double> inputs) {
  const kernels::DenormalMode flushed(true);
  return state_->judge.step(state_->reader.step(frame, inputs));
}

double Detector::score(std::span<const double> frame, std::span<const double> inputs) {
  const kernels::DenormalMode flushed(true);
  return state_->reader.stream().score(frame, inputs);
}

void Detector::reset() {
  state_->reader.reset();
  state_->judge = state_->calibrated;
}

std::vector<Verdict> Detector::scan(const Data& data, const RunOptions& run) const {
  check_data(data, model().n_visible(), model().n_inputs());
  Job job(run);
  job.begin("judging", static_cast<double>(data.n_frames()));
  PerWorker<Judge> judges(job, [&] { return state_->calibrated; });
  std::vector<Verdict> verdicts(data.n_frames());
  read_signals(model(), data, job,
               [&](std::size_t row, std::size_t t, const Signals& signals, int worker) {
                 if (t == 0) judges[worker] = state_->calibrated;
                 verdicts[row] = judges[worker].step(signals);
               });
  return verdicts;
}

std::string Detector::to_bytes() const {
  StateTransfer saved;
  saved(state_->window, state_->calibrated, state_->judge, state_->reader);
  return write_state_file("detector", model(), column_names(), saved);
}

Detector Detector::from_bytes(std::string_view bytes) {
  std::unique_ptr<State> state;
  read_state_file("detector", bytes,
                  [&](const Model& model, std::vector<std::string> names, StateTransfer& saved) {
                    int window = 0;
                    saved(window);
                    require(window > 0, "its window is ", window);
                    state = std::make_unique<State>(model, std::move(names), window);
                    saved(state->calibrated, state->judge, state->reader);
                  });
  return Detector(std::move(state));
}

void Detector::save(const std::filesystem::path& path) const { replace_file(path, to_bytes()); }

Detector Detector::load(const std::filesystem::path& path) {
  return from_bytes(read_file(path, size_of_file(path)));
}

}  // namespace trbm
