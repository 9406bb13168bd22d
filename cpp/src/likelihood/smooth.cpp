#include <algorithm>
#include <cstdint>
#include <deque>
#include <numeric>

#include "likelihood/particles.hpp"
#include "likelihood/scoring.hpp"
#include "model/access.hpp"

namespace trbm {

using namespace core;

namespace {

/// Averages each frame's hidden states over the ancestors of later particles. Ancestors die out, so
/// a frame is settled at the end of its sequence or once few are left, whichever comes first.
class Genealogy {
 public:
  Genealogy(const Network& network, int particles, Matrix<float>& out)
      : out_(&out),
        shortest_(network.layout().max_lag + kExtraLag),
        longest_(std::max(shortest_, kBytes / (particles * (out.cols + sizeof(int))))),
        descendants_(particles) {}

  void extend(const ParticleFilter& particles) {
    if (!particles.parents().empty()) {
      for (Generation& old : open_) old.ancestors = old.ancestors(particles.parents()).eval();
    }
    const ConstRows hidden = particles.hidden();
    Generation& latest = open_.emplace_back(hidden.rows, hidden.cols);
    for (int i = 0; i < hidden.rows; ++i)
      latest.states.col(i) = row_of(hidden, i).cast<std::uint8_t>();

    while (open_.size() > shortest_) {
      weigh_oldest(particles);
      const double share_left = 1 / descendants_.square().sum() / hidden.rows;
      if (share_left > kFewLeft && open_.size() <= longest_) break;
      settle_oldest();
    }
  }

  void end_sequence(const ParticleFilter& particles) {
    while (!open_.empty()) {
      weigh_oldest(particles);
      settle_oldest();
    }
  }

 private:
  static constexpr std::size_t kExtraLag = 4, kBytes = 128 << 20;
  static constexpr double kFewLeft = 0.08;

  struct Generation {
    Generation(int particles, int units) : states(units, particles), ancestors(particles) {
      std::iota(ancestors.begin(), ancestors.end(), 0);
    }

    Eigen::Array<std::uint8_t, Eigen::Dynamic, Eigen::Dynamic> states;
    Eigen::ArrayXi ancestors;  ///< Of each present particle.
  };

  void weigh_oldest(const ParticleFilter& particles) {
    descendants_ = 0;
    for (int i = 0; i < descendants_.size(); ++i) {
      descendants_[open_.front().ancestors[i]] += particles.weights()[i];
    }
  }

  void settle_oldest() {
    const auto& states = open_.front().states;
    for (Eigen::Index unit = 0; unit < states.rows(); ++unit) {
      const double mean = (states.row(unit).transpose().unaryExpr(kWiden) * descendants_).sum();
      (*out_)(settled_, unit) = static_cast<float>(mean);
    }
    ++settled_;
    open_.pop_front();
  }

  Matrix<float>* out_;
  std::size_t shortest_, longest_, settled_ = 0;
  Eigen::ArrayXd descendants_;  ///< The weight that each particle of the oldest open frame has now.
  std::deque<Generation> open_;
};

}  // namespace

Smoothed Model::smooth(const Data& data, const SmoothOptions& options,
                       const RunOptions& run) const {
  const Network& network = Access::only_layer(*this, "smooth");
  Job job(run);
  const Census census(network, data, job);
  if (!needs_particles(network, census.any_missing)) return {filter(data, run), {}};
  census.refuse_grey();
  const ParticleEffort effort(network, data.n_frames(),
                              {.particles = options.particles, .budget = options.budget}, run);
  ParticleFilter particles(network, effort, job);
  Smoothed smoothed{Matrix<float>(data.n_frames(), network.n_hidden()), {}};
  Genealogy genealogy(network, effort.particles, smoothed.hidden);
  job.begin("particles", static_cast<double>(data.n_frames()));
  for (std::size_t sequence = 0; sequence < data.sequences.size(); ++sequence) {
    particles.start(data, sequence);
    for (std::size_t t = 0; t < data.sequences[sequence].rows; ++t) {
      particles.step();
      genealogy.extend(particles);
    }
    genealogy.end_sequence(particles);
  }
  for (const auto& warning : {particles.queue().shortfall(), particles.collapse()}) {
    if (warning) smoothed.warnings.push_back(*warning);
  }
  return smoothed;
}

}  // namespace trbm
