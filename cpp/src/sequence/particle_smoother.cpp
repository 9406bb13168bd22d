#include "sequence/particle_smoother.hpp"

#include <deque>

#include "sequence/online.hpp"
#include "sequence/particle_filter.hpp"

namespace trbm::core {
namespace {

using Eigen::ArrayXd;
using Eigen::ArrayXXf;
using Eigen::placeholders::all;

// An estimate stops being reweighted by later frames when its effective sample size falls below
// this.
constexpr double kLeastEffectiveSize = 8;
/// The smoothed estimate is shrunk toward the filtered one, which counts as this many draws.
constexpr double kFilterWeight = 32;
constexpr float kSameValue = 1e-3F;
constexpr int kParticlesPerDraw = 256;

/// A frame whose missing entries still wait for later frames. The filter remembers its generation.
struct Pending {
  std::int64_t time;
  std::vector<int> columns;
  ArrayXd mean, variance;  ///< Given the frames up to this one.
  int updates = 0;         ///< Later frames that had an observed entry.
  ArrayXXf draws;
  ArrayXd first_shares;  ///< Of the draws, given the frames up to this one.
  ArrayXd shares;        ///< Of the draws, given later frames; empty until there are any.
};

std::pair<ArrayXd, ArrayXd> weighted_moments(const ArrayXXf& values, const ArrayXd& shares) {
  const ArrayXd mean = (widened(values).colwise() * shares).colwise().sum();
  const Eigen::ArrayXXd deviations = widened(values).rowwise() - mean.transpose();
  return {mean, (deviations.square().colwise() * shares).colwise().sum()};
}

class ParticleSmoother {
 public:
  ParticleSmoother(const ImputeTask& task, int particles, int most_updates)
      : task_(task),
        most_updates_(most_updates),
        certain_(task.network, 1),
        proposal_(task.network, particles),
        particles_(task.network, particles, History::filtered, proposal_),
        means_(particles, task.network.n_visible()),
        variances_(means_) {}

  void run() {
    bool spread = false;
    for (std::int64_t t = 0; t < task_.length(); ++t) {
      if (!spread) {
        certain_.read(task_.recording);
        spread = certain_.missing() > 0;
        spread ? particles_.start(&certain_) : pass_frame(certain_);
      }
      if (spread) {
        step();
        spread = !have_merged();
        if (!spread) certain_.branch_from(particles_.cursor(), 0);
      }
      const bool is_over = !spread || t + 1 == task_.length();
      while (!pending_.empty() && (is_over || pending_.front().time + task_.lookahead == t ||
                                   pending_.front().updates == most_updates_)) {
        write(pending_.front());
        pending_.pop_front();
        particles_.forget_generation();
      }
      task_.job.advance(1);
      task_.job.poll();
    }
  }

 private:
  void step() {
    Cursor& cursor = particles_.cursor();
    cursor.read(task_.recording);
    const Key key = derive(task_.seed, cursor.time());
    const bool any_missing = cursor.missing() > 0;
    particles_.weigh(key,
                     any_missing ? EntryMoments{means_.all(), variances_.all()} : EntryMoments{});
    for (std::size_t i = 0; i < pending_.size() && cursor.missing() < means_.cols(); ++i) {
      ArrayXd shares = particles_.descendants(i);
      ++pending_[i].updates;
      if (effective_size(shares) >= kLeastEffectiveSize) pending_[i].shares = std::move(shares);
    }
    if (!any_missing) return particles_.advance(key);

    Pending& frame =
        pending_.emplace_back(Pending{cursor.time(), places_where_missing(cursor.frame())});
    const auto missing = [&](ConstRows rows) -> ArrayXXf {
      return array_of(rows)(all, frame.columns);
    };
    const ArrayXd& weights = particles_.weights();
    std::tie(frame.mean, frame.variance) = weighted_moments(missing(means_.all()), weights);
    frame.variance += weighted_moments(missing(variances_.all()), weights).first;
    particles_.advance(key);
    particles_.remember_generation();
    frame.draws = missing(cursor.values());
    frame.first_shares = particles_.weights();
  }

  void write(const Pending& frame) const {
    ArrayXd mean = frame.mean, variance = frame.variance;
    if (frame.shares.size() > 0) {
      const auto [later_mean, later_variance] = weighted_moments(frame.draws, frame.shares);
      const double earlier = kFilterWeight / (kFilterWeight + effective_size(frame.shares));
      mean = earlier * mean + (1 - earlier) * later_mean;
      variance = earlier * variance + (1 - earlier) * later_variance;
    }
    for (Eigen::Index k = 0; k < mean.size(); ++k) {
      task_.write(frame.time, frame.columns[k], mean[k], variance[k]);
    }
    for (const Labels& labels : task_.network.columns().embeddings()) write_label(frame, labels);
  }

  void write_label(const Pending& frame, const Labels& labels) const {
    if (!std::ranges::binary_search(frame.columns, labels.first())) return;
    ArrayXd votes = ArrayXd::Zero(labels.count());
    Eigen::ArrayXf drawn(task_.network.n_visible());
    for (Eigen::Index i = 0; i < frame.draws.rows(); ++i) {
      drawn(frame.columns) = frame.draws.row(i);
      votes[labels.nearest(drawn.data())] +=
          (frame.shares.size() > 0 ? frame.shares : frame.first_shares)[i];
    }
    task_.write_label(frame.time, labels, votes);
  }

  /// Whether all particles have the same recent past, so that later frames cannot change their
  /// weights.
  bool have_merged() {
    for (const Side side : kLayers) {
      for (int lag = 1; lag <= task_.network.layout().reach[side]; ++lag) {
        const ConstRows rows = particles_.cursor().lagged(side, lag);
        for (int i = 1; i < rows.rows; ++i) {
          if ((row_of(rows, i) - row_of(rows, 0)).abs().maxCoeff() > kSameValue) return false;
        }
      }
    }
    return true;
  }

  const ImputeTask& task_;
  int most_updates_;
  Cursor certain_;  ///< In use while the past holds nothing unknown.
  ExactProposal proposal_;
  ParticleFilter particles_;
  Buffer means_, variances_;
  std::deque<Pending> pending_;
};

}  // namespace

void smooth_with_particles(const ImputeTask& task, int particles, int most_updates) {
  ParticleSmoother(task, particles, most_updates).run();
}

void draw_with_particles(Cursor& path, const Evidence& evidence, Key seed,
                         FunctionRef<void(std::int64_t, ConstRows)> emit) {
  ExactProposal proposal(path.network(), kParticlesPerDraw);
  ParticleFilter particles(path.network(), kParticlesPerDraw, evidence.history, proposal);
  Cursor& cursor = particles.cursor();
  while (path.time() < evidence.end) {
    const Key block_key = derive(seed, path.time());
    const auto [horizon, next] = evidence.horizon_and_block(path.time());
    std::vector<Layers> generations;
    for (particles.start(&path); cursor.time() < horizon;) {
      const Key key = derive(block_key, 0, cursor.time());
      evidence.read(cursor);
      proposal.temperature = evidence.temperature_at(cursor.time());
      particles.weigh(key);
      particles.advance(key);
      evidence.job.poll();
      if (cursor.time() > next) continue;
      particles.remember_generation();
      Layers& drawn = generations.emplace_back(path.network(), kParticlesPerDraw);
      copy(drawn.visible.all(), cursor.values());
      copy(drawn.hidden.all(), cursor.written(Side::hidden, 1));
    }
    int chosen = 0;
    particles.choose(derive(block_key, 1), {&chosen, 1});
    for (std::size_t i = 0; i < generations.size(); ++i) {
      evidence.read(path);
      const int ancestor = particles.ancestor(i, chosen);
      const ConstRows values = generations[i].visible.all().slice(ancestor, 1);
      copy(path.next(Side::hidden), generations[i].hidden.all().slice(ancestor, 1));
      emit(path.time(), values);
      path.advance_with(values, Unobserved::drawn);
    }
  }
}

}  // namespace trbm::core
