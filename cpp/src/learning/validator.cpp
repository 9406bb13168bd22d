#include "learning/validator.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace trbm::core {
namespace {

constexpr double kCheapEnumeration = 20'000;

/// Enough frames for a steady score, and few enough that scoring costs less than learning.
std::size_t frames_to_score(const Network& network) {
  const double pairs = static_cast<double>(network.n_visible()) * network.n_hidden();
  const double budget = network.layout().shape.gaussian ? 2e7 : 2e8;
  return static_cast<std::size_t>(std::clamp(budget / pairs, 128.0, 8192.0));
}

/// The log of the factor from densities in standardised units to the user's.
double log_scale(const Columns& columns, const float* observed) {
  double sum = 0;
  for (int i = 0; i < columns.size(); ++i)
    sum -= std::isnan(observed[i]) ? 0 : std::log(columns.scale()[i]);
  return sum;
}

}  // namespace

Validator::Validator(const Network& network, const Data& data, const std::vector<Piece>& pieces,
                     std::size_t first_full_frame, const Team& team, Job& job)
    : network_(&network),
      data_(&data),
      team_(&team),
      job_(&job),
      first_full_frame_(first_full_frame),
      pieces_(thin_out(pieces, frames_to_score(network))),
      has_frames_(team.sum(static_cast<double>(pieces_.size())) > 0),
      shape_(reading_shape(network, pieces_)),
      filter_(network, shape_),
      clamped_(network, filter_, 0, job.threads()),
      scores_(filter_.capacity()) {
  const auto scored =
      std::ranges::count_if(pieces_, [&](const Piece& p) { return p.end > first_full_frame; });
  if (team.sum(static_cast<double>(scored)) == 0) first_full_frame_ = 0;
  // Binary columns may hold grey values, which have no likelihood.
  const bool exact =
      !network.visible_columns().any_binary() && Enumeration::cost(network) <= kCheapEnumeration;
  for (int worker = 0; !pieces_.empty() && worker < job.threads(); ++worker) {
    if (exact) {
      enumerations_.emplace_back(network, kCheapEnumeration);
    } else {
      pseudo_likelihoods_.emplace_back(network);
    }
  }
}

double Validator::score() {
  std::array<double, 2> sum_and_frames{};
  team_->together([&] {
    Schedule schedule(shape_.lanes, shape_.window);
    schedule.deal(pieces_);
    for (auto spans = std::span(schedule.next()); !spans.empty(); spans = schedule.next()) {
      filter_.advance(
          *data_, spans, [&](const Gaps& gaps, int worker) { clamped_.fill(gaps, 0, {}, worker); },
          *job_);
      job_->for_blocks(filter_.size(), 32, [&](int first, int count, int worker) {
        score_block(first, count, worker);
      });
      for (int i = 0; i < filter_.size(); ++i) {
        const Frame& frame = filter_.frame(i);
        if (frame.time < first_full_frame_ || frame.missing == network_->n_visible()) continue;
        sum_and_frames[0] += scores_[i];
        sum_and_frames[1] += 1;
      }
    }
  });
  team_->sum(sum_and_frames.data(), sum_and_frames.size());
  return sum_and_frames[0] / sum_and_frames[1];
}

void Validator::score_block(int first, int count, int worker) {
  const ConditionalRbm rbm = filter_.rbm().slice(first, count);
  const ConstRows observed = filter_.observed().slice(first, count);
  if (enumerations_.empty()) {
    return pseudo_likelihoods_[worker].score(rbm, filter_.visible().slice(first, count), observed,
                                             &scores_[first]);
  }
  Enumeration& enumeration = enumerations_[worker];
  for (int i = 0; i < count; ++i) {
    scores_[first + i] = enumeration.solve(rbm, i, observed.row(i)) - enumeration.solve(rbm, i) +
                         log_scale(network_->visible_columns(), observed.row(i));
  }
}

}  // namespace trbm::core
