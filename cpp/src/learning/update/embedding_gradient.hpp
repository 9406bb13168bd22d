#pragma once

#include <vector>

#include "learning/update/differences.hpp"

namespace trbm::core {

/// The gradient of the embeddings and their bases. A label's vector is read by its own frame's RBM
/// and by the links of later frames, so this is summed before any of their parameters change.
class EmbeddingGradient {
 public:
  EmbeddingGradient(const Network& network, int capacity, Job& job);

  /// In the network's layout, of which only the slots `of_labels` are set.
  const Eigen::VectorXf& sum(const Differences& batch);

 private:
  void add_own_frames(const Labels& labels, const Differences& batch, bool of_data);
  void add_later_frames(const Labels& labels, const Differences& batch, int age);
  /// Adds each row of `pulls_` to the vector of its label in `found_`, if it has one.
  void scatter(const Labels& labels, int frames, float sign);

  const Network* network_;
  Job* job_;
  Eigen::VectorXf gradient_;
  Buffer fields_, pulls_, visible_slopes_, hidden_slopes_;
  std::vector<int> found_;
};

}  // namespace trbm::core
