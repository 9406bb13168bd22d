#pragma once

#include <cstddef>
#include <vector>

#include "data/schedule.hpp"
#include "model/network.hpp"

namespace trbm::core {

/// A short piece of a sequence as a regression. A row holds the sources of the `vv` and `xv` links,
/// a constant 1, and then one target per column.
class Design {
 public:
  /// A link and the place of its first source in a row.
  struct Term {
    const Link* link;
    int offset;
  };

  Design(const Network& network, int most_rows);

  const std::vector<Term>& terms() const { return terms_; }
  int n_predictors() const { return n_predictors_; }

  void read(const Data& data, const Piece& piece);
  int rows() const { return static_cast<int>(piece_.size()); }
  /// A column `lag` frames before a row: NaN if it is missing, 0 before the sequence starts.
  float visible(int row, int lag, int column) const {
    return visible_.all().row(depth_ + row - lag)[column];
  }
  /// The rows, with the last observed value in place of a missing source. Targets are the caller's.
  Rows predictors();

 private:
  const Network* network_;
  std::vector<Term> terms_;
  int n_predictors_ = 0, depth_ = 0;
  Piece piece_{};
  Buffer visible_, inputs_, rows_;
};

}  // namespace trbm::core
