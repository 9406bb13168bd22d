#include <cmath>
#include <optional>
#include <utility>

#include "model/access.hpp"
#include "queries/forecast.hpp"
#include "sequence/kalman.hpp"
#include "sequence/particle_smoother.hpp"
#include "sequence/prefix.hpp"
#include "units/novelty.hpp"

namespace trbm {
namespace {

using namespace core;

constexpr int kPathsTogether = 64;
constexpr double kMostValues = 0x1p31 - 1;

/// Refuses bad frames, and returns how many of their units are missing.
std::size_t check_values(const Model& model, const Frames& frames, Origin origin,
                         const SampleOptions& options) {
  const Columns& columns = Access::layers(model).front()->columns();
  origin.column_names = &options.column_names;
  check_frames(frames, model.n_visible(), origin);
  Buffer frame(1, columns.size());
  std::size_t missing = 0;
  for (std::size_t t = 0; t < frames.rows; ++t) {
    missing += columns.read(frames, t, origin, frame.all().data);
  }
  return missing;
}

void check_clamp(const Model& model, std::size_t n_frames, const SampleOptions& options) {
  const Frames& clamp = options.clamp;
  if (clamp.rows == 0 && clamp.cols == 0) return;
  Access::only_layer(model, "clamp");
  const std::size_t free = check_values(model, clamp, kClamp, options);
  require(clamp.rows == n_frames, "clamp has ", clamp.rows, " frames, but n_frames is ", n_frames);
  require(free > 0, "clamp leaves nothing free: mark the entries to sample with NaN");
}

}  // namespace

void core::check_sampling(const Model& model, std::size_t n_frames, const SampleOptions& options) {
  require(n_frames > 0, "n_frames must be at least 1");
  require(options.n_samples > 0, "n_samples must be at least 1");
  require(static_cast<double>(n_frames) * static_cast<double>(options.n_samples) *
                  static_cast<double>(model.n_visible()) <=
              kMostValues,
          options.n_samples, " samples of ", n_frames, " frames would take more than 16 GiB");
  require(options.temperature >= 1e-6 && options.temperature <= 1e6,
          "temperature must be positive, between 1e-6 and 1e6, not ", options.temperature);
  require(options.gibbs_steps.value_or(1) > 0, "gibbs_steps must be at least 1");
  require(options.lookahead.value_or(0) >= 0, "lookahead must not be negative, but is ",
          options.lookahead.value_or(0));
  check_values(model, options.prefix, kPrefix, options);
  check_clamp(model, n_frames, options);

  const std::size_t needed = options.prefix.rows + n_frames;
  require(model.n_inputs() > 0 || options.inputs.rows == 0,
          "inputs were given, but the model has no known inputs");
  require(model.n_inputs() == 0 || options.inputs.rows == needed, "the model needs inputs for ",
          needed, " frames (", options.prefix.rows, " past and ", n_frames, " new), not ",
          options.inputs.rows);
  check_frames(options.inputs, model.n_inputs(), kInputs);
}

namespace {

/// One past the last clamped frame that can inform an earlier one, counted from the start of the
/// prefix; 0 if there is none.
std::int64_t end_of_evidence(const Network& network, const SampleOptions& options) {
  if (options.lookahead == 0 || network.layout().memory == 0) return 0;
  Buffer frame(1, network.n_visible());
  for (std::size_t end = options.clamp.rows; end > 0 && options.prefix.rows + end > 1; --end) {
    if (network.columns().read(options.clamp, end - 1, kClamp, frame.all().data) < frame.cols()) {
      return static_cast<std::int64_t>(options.prefix.rows + end);
    }
  }
  return 0;
}

/// Puts back the clamped values as they were given, not as float32 holds them.
void restore_clamp(const Frames& clamp, Matrix<double>& samples) {
  std::vector<double> given(samples.cols);
  for (std::size_t t = 0; t < clamp.rows; ++t) {
    read_raw(clamp, t, given.data());
    for (std::size_t row = t; row < samples.rows; row += clamp.rows) {
      for (std::size_t i = 0; i < samples.cols; ++i) {
        if (!std::isnan(given[i])) samples(row, i) = given[i];
      }
    }
  }
}

}  // namespace

Matrix<double> Model::sample(std::size_t n_frames, const SampleOptions& options,
                             const RunOptions& run) const {
  check_sampling(*this, n_frames, options);
  Job job(run);
  const Key seed = seed_or_fresh(run.seed);
  const Network& top = *layers_.back();
  const Smoother smoother = smoother_for(top);
  const auto read = [&](Cursor& cursor) { read_given(cursor, options); };
  const Evidence evidence{.read = read,
                          .end = end_of_evidence(top, options),
                          .lookahead = options.lookahead.value_or(default_lookahead(top)),
                          .job = job,
                          .history = history_of(top, options),
                          .temperature = static_cast<float>(options.temperature),
                          .first_tempered = static_cast<std::int64_t>(options.prefix.rows)};
  Prefix prefix(*this, options, derive(seed, 0), job, evidence.end > 0);
  const std::size_t n_past = options.prefix.rows, end = n_past + n_frames;
  job.begin("sampling", static_cast<double>(options.n_samples * (end - prefix.frames_read())));

  const Columns& columns = layers_.front()->columns();
  Matrix<double> samples(options.n_samples * n_frames, n_visible());
  const auto n_paths = static_cast<int>(options.n_samples);
  Solvers solvers(top, Effort::for_draws(top, options.gibbs_steps),
                  std::min(n_paths, kPathsTogether), job);
  const auto emit = [&](int first, std::int64_t time, ConstRows frames) {
    const auto t = static_cast<std::size_t>(time);
    for (int i = 0; i < frames.rows && t >= n_past; ++i) {
      columns.to_user_units(frames.row(i), samples.row((first + i) * n_frames + t - n_past), true);
    }
    job.advance(frames.rows);
    job.poll();
  };
  std::optional<Guide> guide;
  Corrections corrections;
  job.parallel_for(evidence.end > 0 ? 1 : 0, [&](std::size_t, int) {
    if (smoother == Smoother::kalman)
      corrections = corrections_for(prefix.past(), evidence, derive(seed, 2));
    if (smoother != Smoother::guided) return;
    guide.emplace(prefix.past(), evidence, Messages(top, evidence.temperature), derive(seed, 2));
  });
  const bool by_particles = evidence.end > 0 && smoother == Smoother::particles;
  job.for_blocks(n_paths, by_particles ? 1 : kPathsTogether, [&](int first, int count, int worker) {
    Paths paths(*this, options, count, solvers[worker], guide ? &*guide : nullptr,
                corrections.empty() ? nullptr : &corrections);
    prefix.start(paths, first);
    Cursor& cursor = paths.cursor(0);
    if (by_particles) {
      draw_with_particles(cursor, evidence, derive(seed, 2, first),
                          [&](std::int64_t time, ConstRows frame) { emit(first, time, frame); });
    }
    for (std::int64_t time = cursor.time(); std::cmp_less(time, end); ++time) {
      emit(first, time, paths.draw(derive(seed, 1), first));
    }
  });
  Novelty novelty(columns);
  novelty.advance(options.prefix);
  novelty.draw(seed, options.clamp, n_frames, samples);
  restore_clamp(options.clamp, samples);
  return samples;
}

}  // namespace trbm
