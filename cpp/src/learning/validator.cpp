#include "learning/validator.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "likelihood/scoring.hpp"

namespace trbm::core {
namespace {

constexpr std::size_t kMostFramesRead = 8192;
constexpr double kFewestFramesScored = 128;
/// Nominal nanoseconds: of one frame's enumeration, of a step of annealing, and of a whole score.
constexpr double kCheapEnumeration = 30'000, kCheapStep = 3000, kScoreBudget = 1.5e8;
constexpr int kAnnealingSteps = 200, kScoredRows = 64;
constexpr double kPessimism = 0.75;

}  // namespace

Validator::Validator(const Network& network, const Data& data, const std::vector<Piece>& pieces,
                     std::size_t first_full_frame, bool grey, const Team& team, Job& job)
    : network_(&network),
      data_(&data),
      team_(&team),
      job_(&job),
      first_full_frame_(first_full_frame),
      pieces_(thin_out(pieces, kMostFramesRead)),
      has_frames_(team.sum(static_cast<double>(pieces_.size())) > 0),
      shape_(reading_shape(network, pieces_)),
      filter_(network, shape_),
      clamped_(network, filter_, 0, job.threads()),
      scorers_(pieces_.empty() ? 0 : job.threads()) {
  const auto full =
      std::ranges::count_if(pieces_, [&](const Piece& p) { return p.end > first_full_frame; });
  if (team.sum(static_cast<double>(full)) == 0) first_full_frame_ = 0;

  const bool exact = Enumeration::cost(network) <= kCheapEnumeration;
  const bool pseudo = grey || (!exact && Annealer::cost_per_step(network) > kCheapStep);
  for (Scorer& scorer : scorers_) {
    if (pseudo) {
      scorer.pseudo.emplace(network);
      continue;
    }
    scorer.enumeration.emplace(network, kCheapEnumeration);
    if (!exact) scorer.annealer.emplace(network, kScoredRows);
  }
  double cost =
      exact ? Enumeration::cost(network) : 2 * kAnnealingSteps * Annealer::cost_per_step(network);
  if (pseudo)
    cost = (network.layout().shape.gaussian ? 2 : 0.25) * network.n_visible() * network.n_hidden();
  scored_share_ = std::max(kFewestFramesScored, kScoreBudget / cost) /
                  static_cast<double>(count_frames(pieces_) + 1);
}

double Validator::score() {
  std::array<double, 2> sum_and_frames{};
  team_->together([&] {
    Schedule schedule(shape_.lanes, shape_.window);
    schedule.deal(pieces_);
    std::vector<int> frames;
    std::vector<double> scores;
    for (auto spans = std::span(schedule.next()); !spans.empty(); spans = schedule.next()) {
      filter_.advance(
          *data_, spans, [&](const Gaps& gaps, int worker) { clamped_.fill(gaps, 0, {}, worker); },
          *job_);
      frames.clear();
      for (int i = 0; i < filter_.size(); ++i) {
        const Frame& frame = filter_.frame(i);
        if (frame.time >= first_full_frame_ && frame.missing < network_->n_visible() &&
            uniform(derive(0, frame.sequence, frame.time)) < scored_share_) {
          frames.push_back(i);
        }
      }
      scores.assign(frames.size(), 0);
      job_->for_blocks(static_cast<int>(frames.size()), kScoredRows,
                       [&](int first, int count, int worker) {
                         score_block(scorers_[worker], &frames[first], count, &scores[first]);
                       });
      sum_and_frames[0] += std::accumulate(scores.begin(), scores.end(), 0.0);
      sum_and_frames[1] += static_cast<double>(frames.size());
    }
  });
  team_->sum(sum_and_frames.data(), sum_and_frames.size());
  return sum_and_frames[0] / sum_and_frames[1];
}

void Validator::score_block(Scorer& scorer, const int* frames, int count, double* out) const {
  for (int i = 0; i < count; ++i) {
    const ConstRows observed = filter_.observed().slice(frames[i], 1);
    if (scorer.pseudo) {
      scorer.pseudo->score(filter_.rbm().slice(frames[i], 1), filter_.visible().slice(frames[i], 1),
                           observed, &out[i]);
      job_->poll();
    } else {
      out[i] = log_unit_change(network_->visible_columns(), observed.row(0));
    }
  }
  if (scorer.pseudo) return;
  add_log_partitions(scorer, frames, count, true, out);
  add_log_partitions(scorer, frames, count, false, out);
}

/// Adds each frame's clamped log partition function, or subtracts its free one.
void Validator::add_log_partitions(Scorer& scorer, const int* frames, int count, bool clamped,
                                   double* out) const {
  const double sign = clamped ? 1 : -1;
  std::array<int, kScoredRows> annealed{};
  int posed = 0;
  for (int i = 0; i < count; ++i) {
    const Frame& frame = filter_.frame(frames[i]);
    const float* observed = filter_.observed().row(frames[i]);
    const float* given = clamped ? observed : nullptr;
    if (scorer.enumeration->affords(given)) {
      out[i] += sign * scorer.enumeration->solve(filter_.rbm(), frames[i], given);
    } else {
      scorer.annealer->pose(posed, filter_.rbm(), frames[i], given, observed,
                            derive(1, frame.sequence, frame.time));
      annealed[posed++] = i;
    }
  }
  if (posed == 0) return;
  std::array<Bracket, kScoredRows> brackets{};
  scorer.annealer->run(posed, kAnnealingSteps, brackets.data(), [this](double) { job_->poll(); });
  const double toward_reverse = clamped ? 1 - kPessimism : kPessimism;
  for (int i = 0; i < posed; ++i) {
    out[annealed[i]] += sign * (brackets[i].forward + toward_reverse * brackets[i].gap());
  }
}

}  // namespace trbm::core
