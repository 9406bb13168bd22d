#pragma once

#include <Eigen/Core>
#include <deque>

#include "links/cursor.hpp"
#include "rbm/solver.hpp"

namespace trbm::core {

/// Sampled paths that go on, a round at a time, while the network's biases and links are adjusted.
class Rehearsal {
 public:
  /// Of one round, in the model's units.
  struct Outcome {
    Eigen::ArrayXXd means, squares;  ///< Columns × paths.
    Eigen::MatrixXf differences;     ///< Columns × pairs of frames that were drawn after one past.
  };

  static constexpr int kGroups = 4;

  /// The network must have no inputs. There are `lanes` paths in each group.
  Rehearsal(const Network& network, const Effort& effort, int lanes, Key seed, Job& job);

  Outcome run(int frames);
  /// write_feedback() for the next frame of every path.
  Buffer feedback() const;

 private:
  struct Group {
    Cursor cursor;
    Solver solver;
  };

  void run_group(int group, int frames, Outcome& outcome);

  const Network* network_;
  int lanes_;
  Key seed_;
  Job* job_;
  std::deque<Group> groups_;
};

}  // namespace trbm::core
