#include "likelihood/particles.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "support/require.hpp"

namespace trbm::core {
namespace {

// By default there are as many particles as this many nanoseconds pay for, within bounds.
constexpr double kDefaultWork = 1e9, kWorkPerParticle = 600;
constexpr int kFewestParticles = 256, kDefaultMostParticles = 20'000, kMostParticles = 1'000'000;
constexpr int kTypicalSteps = 1000;  // Of annealing, for the cost that is known beforehand.
constexpr double kDefaultBudget = 60;
constexpr int kFamilyFrames = 32;
constexpr int kDrawBlock = 128;
constexpr double kLeastLogWeight = -600;

double effective_size(const Eigen::ArrayXd& weights) { return 1 / weights.square().sum(); }

}  // namespace

bool needs_particles(const Network& network, bool any_missing) {
  const Layout& layout = network.layout();
  return network.kind() == Kind::trbm && (layout.has_link_from(Layer::hidden) ||
                                          (any_missing && layout.has_link_from(Layer::visible)));
}

ParticleEffort::ParticleEffort(const Network& network, std::size_t frames,
                               const LikelihoodOptions& options, const RunOptions& run)
    : settings(options, run, static_cast<double>(frames) * kFewestParticles) {
  const double budget = options.budget.value_or(kDefaultBudget);
  const double enumeration = Enumeration::cost(network);
  const bool anneals = enumeration > settings.enumeration_limit;
  const double per_step = 2 * Annealer::cost_per_step(network);
  const double per_particle =
      static_cast<double>(frames) *
      (kWorkPerParticle + (anneals ? kTypicalSteps * per_step : enumeration));
  particles = options.particles.value_or(static_cast<int>(
      std::clamp<double>(kDefaultWork / per_particle, kFewestParticles, kDefaultMostParticles)));
  require(particles >= 2 && particles <= kMostParticles, "particles must be from 2 to ",
          kMostParticles, ", not ", particles);
  require(budget > 0, "budget must be positive, not ", budget);
  if (!anneals) return;

  const double seconds = 1e-9 * per_particle * std::max(particles, Annealing::kFewestPairs);
  require(seconds <= budget, "this model is too large to enumerate, and annealing for each of ",
          particles, " particles on ", frames, " frames would take about ", std::ceil(seconds),
          " core-seconds, past the budget of ", budget,
          ": pass fewer frames or a larger budget, or use the filter");
  settings.max_steps =
      static_cast<int>(std::min<double>(settings.max_steps, kTypicalSteps * budget / seconds));
}

ParticleFilter::ParticleFilter(const Network& network, const ParticleEffort& effort, Job& job)
    : network_(&network),
      job_(&job),
      count_(effort.particles),
      key_(derive(effort.settings.key, ~0ULL)),
      history_(network, count_),
      queue_(network, count_, effort.settings, job),
      visible_bias_(count_, network.n_visible()),
      hidden_bias_(count_, network.n_hidden()),
      observed_(1, network.n_visible()),
      hidden_(count_, network.n_hidden()),
      weights_(count_),
      updated_(count_),
      keys_(count_),
      families_(count_),
      family_gains_(Eigen::ArrayXd::Zero(count_)) {
  samplers_.reserve(job.threads());
  while (std::ssize(samplers_) < job.threads())
    samplers_.emplace_back(network, kDrawBlock, true, std::nullopt);
}

void ParticleFilter::start(const Data& data, std::size_t sequence) {
  data_ = &data;
  sequence_ = sequence;
  history_.reset();
  weights_ = 1.0 / count_;
}

std::optional<Score> ParticleFilter::step() {
  const auto time = static_cast<std::size_t>(history_.time());
  if (time % kFamilyFrames == 0) renew_families();
  if (network_->n_inputs() > 0) {
    network_->input_columns().read(data_->inputs[sequence_], time, Origin::of_inputs(sequence_),
                                   history_.next(Layer::inputs).data);
  }
  const int missing = network_->visible_columns().read(
      data_->sequences[sequence_], time, Origin::of(*data_, sequence_), observed_.all().data);
  history_.biases(visible_bias_.all(), hidden_bias_.all());
  ConditionalRbm rbm(*network_, visible_bias_.all(), hidden_bias_.all());
  std::optional<Score> score;
  if (missing < network_->n_visible()) {
    score = reweigh(rbm);
  } else {
    job_->advance(1);
  }

  const Key key = derive(key_, sequence_, time);
  parents_.clear();
  if (effective_size(weights_) < count_ / 2.0) {
    resample(derive(key, count_));
    rbm = {*network_, visible_bias_.all().select(parents_.data(), count_),
           hidden_bias_.all().select(parents_.data(), count_)};
  }
  draw(rbm, key);
  history_.advance();
  return score;
}

void ParticleFilter::renew_families() {
  variance_ = variance();
  family_gains_ = 0;
  std::iota(families_.begin(), families_.end(), 0);
}

Score ParticleFilter::reweigh(const ConditionalRbm& rbm) {
  for (int i = 0; i < count_; ++i) queue_.push(rbm, i, observed_.all().data);
  const std::span<const Score> scores = queue_.flush(1);
  double gap = 0;
  for (int i = 0; i < count_; ++i) {
    // Annealing noise has a variance of half the gap, which would inflate a mean of exponentials.
    updated_[i] = scores[i].middle() - (scores[i].high - scores[i].low) / 4;
    gap += (scores[i].high - scores[i].low) / count_;
  }
  updated_ += weights_.log();
  const double peak = updated_.maxCoeff();
  updated_ = (updated_ - peak).max(kLeastLogWeight).exp();
  const double total = updated_.sum();
  updated_ /= total;
  for (int i = 0; i < count_; ++i) family_gains_[families_[i]] += updated_[i] - weights_[i];
  weights_.swap(updated_);

  const double size = effective_size(weights_);
  if (size < std::max(10.0, count_ / 100.0) && (collapse_.frames++ == 0 || size < collapse_.size)) {
    collapse_ = {collapse_.frames, sequence_, static_cast<std::size_t>(history_.time()), size};
  }
  const double score = peak + std::log(total);
  return {score - gap / 2, score + gap / 2};
}

/// Systematic resampling.
void ParticleFilter::resample(Key key) {
  double covered = weights_[0];
  for (int i = 0, parent = 0; i < count_; ++i) {
    while (covered * count_ < i + uniform(key) && parent + 1 < count_)
      covered += weights_[++parent];
    parents_.push_back(parent);
  }
  history_.resample(parents_);
  families_ = families_(parents_).eval();
  weights_ = 1.0 / count_;
}

void ParticleFilter::draw(const ConditionalRbm& rbm, Key key) {
  job_->for_blocks(count_, kDrawBlock, [&](int first, int count, int worker) {
    for (int i = first; i < first + count; ++i) keys_[i] = derive(key, i);
    const Rows hidden = hidden_.all().slice(first, count);
    samplers_[worker].draw(rbm.slice(first, count), observed_.all(), 1, &keys_[first],
                           history_.next(Layer::visible).slice(first, count), hidden);
    copy(history_.next(Layer::hidden).slice(first, count), hidden);
  });
}

std::optional<std::string> ParticleFilter::collapse() const {
  if (collapse_.frames == 0) return std::nullopt;
  return message("the effective sample size of the ", count_, " particles collapsed at ",
                 collapse_.frames, " frame(s), down to ", std::round(10 * collapse_.size) / 10,
                 " at frame ", collapse_.time, " of sequence ", collapse_.sequence,
                 ": the result is unreliable there; use more particles");
}

}  // namespace trbm::core
