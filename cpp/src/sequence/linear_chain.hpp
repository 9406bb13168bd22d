/// Exact inference in a linear Gaussian chain whose state is the unknown entries that links still
/// read. A Kalman filter runs forward. A backward information filter then gives each frame's
/// unknowns given the state and all later evidence (Fraser & Potter 1969), which serves both
/// the smoothed moments and draws. Each pass takes time in proportion to the number of frames.
#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <deque>
#include <vector>

#include "model/layout.hpp"
#include "support/function_ref.hpp"

namespace trbm::core {

/// A missing entry, or a hidden probability that depends on one.
struct Unknown {
  std::int64_t time;
  Side side;
  int unit;
  double lowest, highest;  ///< Its mean is kept within these.
  float leak = 0;          ///< See Expectation.
};

/// Turns a draw u of a frame's unknowns given the past into one given later frames too, by
/// Matheron's rule: u + target - pull · (state, u) + noise · (standard normals).
struct Correction {
  std::vector<Unknown> unknowns;  ///< The state's, then the frame's.
  Eigen::VectorXf target;
  Eigen::MatrixXf pull, noise;
};

class LinearChain {
 public:
  /// One frame's entries, which are normal around mean + gains' (state - its mean). The first are
  /// the `fresh` unknowns. The rest were observed, and `surprise` is their innovation: the value
  /// minus `mean`.
  struct Entries {
    std::vector<Unknown> fresh;
    Eigen::VectorXd mean, surprise;
    Eigen::MatrixXd gains, covariance;
  };
  using Moments = FunctionRef<void(const Unknown&, double mean, double variance)>;

  /// The state, given the entries so far.
  const std::vector<Unknown>& unknowns() const { return state_.unknowns; }
  const Eigen::VectorXd& mean() const { return state_.mean; }
  const Eigen::MatrixXd& covariance() const { return state_.covariance; }

  void add(std::int64_t time, const Entries& entries);
  /// Drops all but these unknowns from the state.
  void keep(const std::vector<Eigen::Index>& kept);

  /// A frame "waits" until it is settled, which smooths and releases it. These give the time of the
  /// first waiting frame, and the number of doubles that the waiting frames hold.
  std::int64_t first_waiting(std::int64_t otherwise) const {
    return steps_.empty() ? otherwise : steps_.front().time;
  }
  Eigen::Index waiting_size() const;
  /// Smooths the frames before `end`, given all frames so far. The result is either each unknown's
  /// mean and variance, or each frame's Correction for sampling.
  void settle_moments(std::int64_t end, Moments write);
  void settle_corrections(std::int64_t end, FunctionRef<void(Correction)> write);

 private:
  struct State {
    /// Adds unknowns that are offset + slopes' state + noise of this covariance.
    void extend(const std::vector<Unknown>& fresh, const Eigen::VectorXd& offset,
                const Eigen::MatrixXd& slopes, const Eigen::MatrixXd& noise);
    void keep(const std::vector<Eigen::Index>& kept);

    std::vector<Unknown> unknowns;
    Eigen::VectorXd mean;
    Eigen::MatrixXd covariance;
  };

  struct Step {
    std::int64_t time;
    State before;
    /// The observed entries, whitened: readings = sensors' state + standard normal noise.
    Eigen::MatrixXd sensors;
    Eigen::VectorXd readings;
    /// The frame's unknowns given the state and those entries, in the form that State::extend
    /// takes.
    std::vector<Unknown> fresh;
    Eigen::VectorXd offset;
    Eigen::MatrixXd slopes, noise;
    std::vector<Eigen::Index> kept;
    /// From the backward pass: see Correction, and the covariance given later frames.
    Eigen::VectorXd target;
    Eigen::MatrixXd pull, narrowed;
  };

  /// The likelihood of later frames, exp(x' linear - x' precision x / 2) for a state x.
  struct Information {
    Eigen::VectorXd linear;
    Eigen::MatrixXd precision;
  };
  /// Returns the likelihood of all waiting frames as a function of the first one's state.
  Information pass_backward();

  State state_;
  std::deque<Step> steps_;
};

}  // namespace trbm::core
