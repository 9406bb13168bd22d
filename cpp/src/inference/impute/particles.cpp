#include "inference/impute/particles.hpp"

#include <deque>
#include <numeric>

#include "inference/expectation.hpp"
#include "inference/impute/proposal.hpp"
#include "inference/resampling.hpp"

namespace trbm::core {
namespace {

using Eigen::ArrayXd;

// In effective draws: an estimate stops following later frames when fewer than this support it.
constexpr double kLeastSupport = 8;
constexpr double kSupportToRefine = 200;
constexpr float kSameValue = 1e-3F;

/// A frame whose missing entries still wait for later frames.
struct Pending {
  std::int64_t time;
  std::vector<int> columns;
  ArrayXd mean, variance;  ///< Given the frames up to this one.
  Eigen::ArrayXXf draws;
  std::vector<int> ancestors;  ///< Each particle's row of `draws`.
  ArrayXd shares;              ///< Of the draws, given later frames; empty until there are any.
  double support;
};

class Smoother {
 public:
  Smoother(const ImputeTask& task, const ImputePlan& plan)
      : task_(task),
        plan_(plan),
        network_(task.network),
        certain_(network_, 1),
        particles_(network_, plan.particles),
        proposal_(plan.exact ? exact_proposal(network_)
                             : shared_states_proposal(network_, plan.particles)),
        frame_(1, network_.n_visible()),
        visible_bias_(plan.particles, network_.n_visible()),
        hidden_bias_(plan.particles, network_.n_hidden()),
        parents_(plan.particles) {}

  void run() {
    bool spread = false;
    for (std::size_t t = 0; t < task_.length(); ++t) {
      if (!spread) {
        task_.read(certain_, frame_.all(), missing_);
        spread = !missing_.empty();
        if (spread) {
          particles_.branch_from(certain_, 0);
          shares_.setConstant(plan_.particles, 1.0 / plan_.particles);
        } else {
          pass_complete_frame(next_rbm(certain_), frame_.all(), certain_);
        }
      }
      if (spread) {
        step();
        spread = !have_merged();
      }
      if (!spread && particles_.time() > certain_.time()) {
        certain_.branch_from(particles_, 0);
        write_pending();
      }
      if (!plan_.refines) task_.job.advance(1);
      task_.job.poll();
    }
    write_pending();
  }

 private:
  void write_pending() {
    for (const Pending& frame : pending_) write(frame);
    pending_.clear();
  }

  ConditionalRbm next_rbm(const LaneHistory& history) {
    const Rows visible = visible_bias_.top(history.lanes());
    const Rows hidden = hidden_bias_.top(history.lanes());
    history.biases(visible, hidden);
    return {network_, visible, hidden};
  }

  void step() {
    task_.read(particles_, frame_.all(), missing_);
    const std::int64_t time = particles_.time();
    const ConditionalRbm rbm = next_rbm(particles_);
    const Key key = derive(task_.seed, time);
    proposed_.log_probability.resize(plan_.particles);
    for (Eigen::ArrayXXf* values : {&proposed_.mean, &proposed_.variance, &proposed_.draw}) {
      values->resize(plan_.particles, std::ssize(missing_));
    }
    proposal_->propose(rbm, frame_.all(), missing_, derive(key, 0), proposed_);
    if (std::ssize(missing_) < network_.n_visible()) reweigh();
    if (!missing_.empty()) add_pending(time);
    if (!pending_.empty() && pending_.front().time + task_.lookahead == time) {
      write(pending_.front());
      pending_.pop_front();
    }

    const Rows visible = particles_.next(Layer::visible);
    copy(visible, frame_.all().repeat(0, visible.rows));
    for (Eigen::Index k = 0; k < proposed_.draw.cols(); ++k) {
      for (int i = 0; i < visible.rows; ++i) {
        visible.row(i)[missing_[k]] =
            std::clamp(proposed_.draw(i, k), -kLargestGuess, kLargestGuess);
      }
    }
    rbm.hidden_probabilities(visible, particles_.next(Layer::hidden));
    particles_.advance();
    if (effective_size(shares_) < plan_.particles / 2.0) resample(uniform(derive(key, 1)));
  }

  void reweigh() {
    const ArrayXd log_shares = shares_.log() + proposed_.log_probability;
    if (!std::isfinite(log_shares.maxCoeff<Eigen::PropagateNaN>())) return;
    shares_ = shares_of(log_shares);
    for (Pending& frame : pending_) {
      ArrayXd shares = ArrayXd::Zero(plan_.particles);
      for (int i = 0; i < plan_.particles; ++i) shares[frame.ancestors[i]] += shares_[i];
      frame.support = effective_size(shares);
      if (frame.support >= kLeastSupport) frame.shares = std::move(shares);
    }
  }

  void add_pending(std::int64_t time) {
    Pending frame{.time = time, .columns = missing_, .draws = proposed_.draw};
    std::tie(frame.mean, frame.variance) = weighted_moments(proposed_.mean, shares_);
    frame.variance +=
        (proposed_.variance.unaryExpr(kWiden).colwise() * shares_).colwise().sum().transpose();
    frame.ancestors.resize(plan_.particles);
    std::iota(frame.ancestors.begin(), frame.ancestors.end(), 0);
    frame.support = effective_size(shares_);
    pending_.push_back(std::move(frame));
  }

  static std::pair<ArrayXd, ArrayXd> weighted_moments(const Eigen::ArrayXXf& values,
                                                      const ArrayXd& shares) {
    const ArrayXd mean = (values.unaryExpr(kWiden).colwise() * shares).colwise().sum();
    const Eigen::ArrayXXd deviations = values.unaryExpr(kWiden).rowwise() - mean.transpose();
    return {mean, (deviations.square().colwise() * shares).colwise().sum()};
  }

  void write(const Pending& frame) const {
    if (plan_.refines && frame.support < kSupportToRefine) return;
    ArrayXd mean = frame.mean, variance = frame.variance;
    if (frame.shares.size() > 0) {
      // The earlier estimate counts as one more draw, so that no probability is exactly 0 or 1.
      const auto [later_mean, later_variance] = weighted_moments(frame.draws, frame.shares);
      const double earlier = 1 / (1 + effective_size(frame.shares));
      mean = earlier * mean + (1 - earlier) * later_mean;
      variance = earlier * variance + (1 - earlier) * later_variance;
    }
    for (Eigen::Index k = 0; k < mean.size(); ++k) {
      task_.write(frame.time, frame.columns[k], mean[k], variance[k]);
    }
  }

  void resample(double offset) {
    choose_parents(shares_, offset, parents_);
    particles_.resample(parents_);
    shares_.setConstant(1.0 / plan_.particles);
    for (Pending& frame : pending_) {
      const std::vector<int> before = frame.ancestors;
      for (int i = 0; i < plan_.particles; ++i) frame.ancestors[i] = before[parents_[i]];
    }
  }

  /// Whether the particles have forgotten how they differed, so that later frames tell nothing.
  bool have_merged() const {
    for (const Layer layer : {Layer::visible, Layer::hidden}) {
      const auto reach = std::min<std::int64_t>(particles_.longest_lag(layer), particles_.time());
      for (int lag = 1; lag <= reach; ++lag) {
        const ConstRows rows = particles_.lagged(layer, lag);
        for (int i = 1; i < rows.rows; ++i) {
          if ((row_of(rows, i) - row_of(rows, 0)).abs().maxCoeff() > kSameValue) return false;
        }
      }
    }
    return true;
  }

  const ImputeTask& task_;
  ImputePlan plan_;
  const Network& network_;
  LaneHistory certain_, particles_;  ///< The first is in use while the past holds nothing unknown.
  std::unique_ptr<Proposal> proposal_;
  Buffer frame_, visible_bias_, hidden_bias_;
  std::vector<int> missing_, parents_;
  Proposed proposed_;
  ArrayXd shares_;
  std::deque<Pending> pending_;
};

}  // namespace

void smooth_with_particles(const ImputeTask& task, const ImputePlan& plan) {
  Smoother(task, plan).run();
}

}  // namespace trbm::core
