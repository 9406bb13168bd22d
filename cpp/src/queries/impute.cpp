#include <optional>

#include "data/pieces.hpp"
#include "model/access.hpp"
#include "rbm/effort.hpp"
#include "sequence/guide.hpp"
#include "sequence/kalman.hpp"
#include "sequence/particle_smoother.hpp"
#include "sequence/segments.hpp"
#include "units/novelty.hpp"

namespace trbm {
namespace {

using namespace core;

constexpr int kUsualUpdates = 8;
constexpr int kMostParticles = 1 << 20;
constexpr double kMostParticleValues = 0x1p28;

// The default number of particles follows from a budget, in nominal nanoseconds.
constexpr double kBudgetPerCall = 1e9, kBudgetPerFrame = 4e5;
constexpr double kLeastParticleCost = 600;
constexpr double kFewestParticles = 128, kEnoughParticles = 16'384;

int affordable_particles(const Network& network, std::size_t n_frames) {
  const double budget = kBudgetPerCall / static_cast<double>(n_frames) + kBudgetPerFrame;
  const double link_cost = static_cast<double>(network.layout().size) / 50;
  const double cost = 3 * Effort::exact(network).enumeration + link_cost + kLeastParticleCost;
  return static_cast<int>(std::clamp(budget / cost, kFewestParticles, kEnoughParticles));
}

void check_imputation(const Network& network, const ImputeOptions& options) {
  const int lookahead = options.lookahead.value_or(0), particles = options.particles.value_or(1);
  require(lookahead >= 0, "lookahead must not be negative, but is ", lookahead);
  require(particles > 0 && particles <= kMostParticles, "particles must be between 1 and ",
          kMostParticles, ", not ", particles);
  const double values =
      (network.layout().memory + 4.0) * (network.n_visible() + network.n_hidden());
  require(!options.particles || particles * values <= kMostParticleValues, particles,
          " particles of this model would take more than 1 GiB each thread");
}

/// Relations that held while a column was observed in training may not hold in the seasons when it
/// was absent. So the variance of its fills grows with their distance from the nearest observation.
/// The addition tends to the column's variance times the share of training that lacked it.
void allow_for_drift(const Network& network, const Data& data, Imputation& result) {
  constexpr double kFramesToHalf = 128;
  const Columns& columns = network.columns();
  for (const TrackedColumn& column : network.tracking().columns) {
    const double spread =
        columns.summarise(column.place, [](double normal) { return normal; }, 0).second;
    const int c = columns.column_of(column.place);
    for (std::size_t first = 0; const Frames& sequence : data.sequences) {
      const std::size_t end = first + sequence.rows;
      for (std::size_t begin = first, stop = 0; begin < end; begin = stop + 1) {
        for (stop = begin; stop < end && result.stddev(stop, c) > 0;) ++stop;
        for (std::size_t row = begin; row < stop; ++row) {
          const double distance =
              std::min(begin > first ? static_cast<double>(row - begin + 1) : HUGE_VAL,
                       stop < end ? static_cast<double>(stop - row) : HUGE_VAL);
          result.stddev(row, c) = std::hypot(
              result.stddev(row, c),
              spread * std::sqrt(column.settings.absent / (1 + kFramesToHalf / distance)));
        }
      }
      first = end;
    }
  }
}

}  // namespace

Imputation Model::impute(const Data& data, const ImputeOptions& options,
                         const RunOptions& run) const {
  const Network& network = Access::only_layer(*this, "impute");
  check_data(data, n_visible(), n_inputs());
  check_imputation(network, options);
  // Tracked columns are nearly linear, which particles cannot improve on.
  const bool asks_for_particles =
      options.particles && suits_particles(network) && !network.layout().has_tracker();
  const Smoother smoother = asks_for_particles ? Smoother::particles : smoother_for(network);
  const int lookahead = options.lookahead.value_or(default_lookahead(network));
  const std::size_t n_frames = data.n_frames();
  std::optional<Messages> messages;
  if (smoother == Smoother::guided) messages.emplace(network, 1);

  Imputation result{{n_frames, n_visible()}, {n_frames, n_visible()}};
  const std::vector<std::size_t> starts = first_rows(data);
  Job job(run);
  const std::vector<Segment> segments = segments_of(network, data, lookahead, job);
  double frames_read = 0;
  for (const Segment& segment : segments) frames_read += static_cast<double>(segment.read.size());
  job.begin("imputing", frames_read);
  job.parallel_for(segments.size(), [&](std::size_t i, int) {
    const auto& [read, kept] = segments[i];
    for (std::size_t t = kept.begin; t < kept.end; ++t) {
      read_raw(data.sequences[kept.sequence], t, result.mean.row(starts[kept.sequence] + t));
    }
    const ImputeTask task{.network = network,
                          .recording = segments[i].recording(data),
                          .first_row = starts[read.sequence] + read.begin,
                          .lookahead = lookahead,
                          .seed = run.seed.value_or(0),
                          .result = result,
                          .job = job,
                          .first_kept = static_cast<std::int64_t>(kept.begin - read.begin),
                          .end_kept = static_cast<std::int64_t>(kept.end - read.begin)};
    if (smoother == Smoother::kalman) {
      smooth_linearised(task);
    } else if (messages) {
      smooth_guided(task, *messages, options.particles);
    } else {
      smooth_with_particles(task,
                            options.particles.value_or(affordable_particles(network, n_frames)),
                            options.lookahead.value_or(kUsualUpdates));
    }
  });
  allow_for_drift(network, data, result);

  Novelty::scan(network.columns(), data,
                [&](std::size_t row, const double* frame, const Novelty& novelty) {
                  novelty.mix(frame, result.mean.row(row), result.stddev.row(row));
                });
  return result;
}

}  // namespace trbm
