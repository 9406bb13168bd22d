/// What the starting regressions read.
#pragma once

#include <Eigen/Core>
#include <vector>

#include "data/schedule.hpp"
#include "support/job.hpp"
#include "support/team.hpp"
#include "units/columns.hpp"

namespace trbm::core {

/// Some long parts of the data, end to end and column by column, in the model's units.
struct Excerpt {
  struct Part {
    int end() const { return first + static_cast<int>(piece.size()); }

    Piece piece;
    int first;  ///< Its row.
  };

  Excerpt(const Columns& columns, const Columns& input_columns, const Data& data, const Team& team,
          Job& job);

  std::vector<Part> parts;
  Eigen::ArrayXXf visible, inputs;  ///< NaN where missing.
  /// For each column, whether its spread is a tiny share of its size.
  std::vector<bool> barely_moved;
  /// Over all ranks: the frames, and the length of a typical frame's part.
  double frames = 0, length = 0;
};

/// Sums the products of some variables over frames, a chunk at a time.
class Products {
 public:
  static constexpr int kChunk = 256;

  /// The first `predictors` are multiplied with all.
  Products(int predictors, int variables);

  /// Where a variable's values go.
  float* values(int variable) { return by_variable_.all().row(variable); }
  /// Adds to `sums`, variables × predictors, which may leave out the last of either.
  void add(int frames, Eigen::MatrixXd& sums, Job* job = nullptr);

 private:
  Buffer by_variable_, by_frame_, chunk_sums_;
};

}  // namespace trbm::core
