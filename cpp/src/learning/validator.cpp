#include "learning/validator.hpp"

#include <algorithm>

namespace trbm::core {
namespace {

constexpr std::size_t kMostFramesRead = 8192;
constexpr double kFewestFramesScored = 128;
/// Nominal nanoseconds: of one frame's annealing, and of a whole score.
constexpr double kCheapAnnealing = 1.2e6, kScoreBudget = 1.5e8;
constexpr int kAnnealingSteps = 200, kScoredRows = 64;
constexpr double kPessimism = 0.75;
/// Neighbouring frames have correlated scores, so they go into the same part of the total.
constexpr std::size_t kFramesPerRun = 4;

}  // namespace

Validator::Validator(const Network& network, const TrainingSet& set, bool grey,
                     const Communicator& communicator, Job& job)
    : network_(&network),
      data_(&set.scored_data),
      communicator_(&communicator),
      job_(&job),
      first_scored_(set.loss_weights.first_full_frame()),
      pieces_(thin_out(set.scored_pieces, kMostFramesRead)),
      has_frames_(communicator.sum(static_cast<double>(pieces_.size())) > 0),
      shape_(reading_shape(network, pieces_)),
      filter_(network, shape_, Effort::for_training_gaps(0), job, nullptr,
              set.scored_standardised.get()),
      solvers_(network, Effort::for_validation(), kScoredRows, job),
      pseudo_(job, [&network] { return PseudoLikelihood(network); }) {
  const auto full =
      std::ranges::count_if(pieces_, [&](const Piece& piece) { return piece.end > first_scored_; });
  if (communicator.sum(static_cast<double>(full)) == 0) first_scored_ = 0;

  double cost = Effort::for_validation().cost(network, kAnnealingSteps);
  is_pseudo_ = grey || cost > kCheapAnnealing;
  if (is_pseudo_) {
    cost =
        (network.columns().all(Unit::binary) ? 0.25 : 2) * network.n_visible() * network.n_hidden();
  }
  scored_share_ = std::max(kFewestFramesScored, kScoreBudget / cost) /
                  static_cast<double>(count_frames(pieces_) + 1);
}

HeldOutScore Validator::score() {
  // A solver quantises the weights when it is made, so it is made again for the new ones.
  solvers_ = Solvers(*network_, Effort::for_validation(), kScoredRows, *job_);
  HeldOutScore result;
  double count = 0;
  std::vector<int> frames;
  std::vector<double> scores;
  const auto score_batch = [&](std::span<const Span> spans) {
    filter_.advance(*data_, spans);
    frames.clear();
    for (int i = 0; i < filter_.size(); ++i) {
      const Frame& frame = filter_.frame(i);
      if (frame.time >= first_scored_ && frame.missing < network_->n_visible() &&
          uniform(derive(0, frame.sequence, frame.time)) < scored_share_) {
        frames.push_back(i);
      }
    }
    scores.resize(frames.size());
    job_->for_blocks(static_cast<int>(frames.size()), kScoredRows,
                     [&](int first, int count, int worker) {
                       score_block(std::span(frames).subspan(first, count), worker, &scores[first]);
                     });
    for (std::size_t k = 0; k < frames.size(); ++k) {
      const Frame& frame = filter_.frame(frames[k]);
      result.parts[(frame.sequence + frame.time / kFramesPerRun) % result.parts.size()] +=
          scores[k];
    }
    count += static_cast<double>(frames.size());
  };
  communicator_->together([&] { for_each_batch(pieces_, shape_, score_batch); });
  communicator_->sum(result.parts.data(), result.parts.size());
  count = communicator_->sum(count);
  for (double& part : result.parts) part /= count;
  return result;
}

void Validator::score_block(std::span<const int> frames, int worker, double* out) {
  const ConstRows observed = filter_.observed();
  std::vector<LogZRequest> requests;
  for (double* score = out; const int i : frames) {
    *score = filter_.log_change(i, worker);
    if (is_pseudo_) {
      *score += pseudo_[worker].score(filter_.rbm(), i, filter_.visible(), observed);
      job_->poll();
    } else {
      const Key key = derive(1, filter_.frame(i).sequence, filter_.frame(i).time);
      requests.insert(requests.end(), {{i, true, key}, {i, false, key}});
    }
    ++score;
  }
  if (is_pseudo_) return;
  solvers_[worker].log_partitions(filter_.rbm(), observed, requests, kAnnealingSteps,
                                  [](double) {});
  for (std::size_t k = 0; k < frames.size(); ++k) {
    const LogPartitionBounds &clamped = requests[2 * k].result, &free = requests[2 * k + 1].result;
    out[k] += clamped.reverse - free.forward - kPessimism * (clamped.gap() + free.gap()) +
              network_->columns().log_unit_change(observed.row(frames[k]));
  }
}

}  // namespace trbm::core
