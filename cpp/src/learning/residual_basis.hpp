/// Coordinates in which Gaussian columns learn well.
///
/// With good links, the residual z - a_t is far smaller than z. The hiddens read z · W / s, so any
/// step of W saturates them unless the links into h move to cancel a_t · W / s. Learning therefore
/// steps in coordinates where the hiddens read the residual: each contribution c to a_t has a twin
/// in b_t, which holds twin + c · W / s while the step is taken. The model itself does not change.
#pragma once

#include <utility>
#include <vector>

#include "model/network.hpp"
#include "support/job.hpp"

namespace trbm::core {

/// One row: 1 for Gaussian columns and 0 for binary ones.
Buffer gaussian_mask(const Network& network);

class ResidualBasis {
 public:
  ResidualBasis(Network& network, int threads);

  /// False without Gaussian columns, or if a link into v has no twin into h.
  bool applies() const { return !twins_.empty(); }
  void enter(Job& job) { shift(1, job); }
  void leave(Job& job) { shift(-1, job); }

 private:
  void shift(float sign, Job& job);

  Network* network_;
  std::vector<std::pair<Rows, Rows>> twins_;  ///< Into v and into h, in blocks of rows.
  Buffer mask_, signed_mask_;
  std::vector<Buffer> scratch_;  ///< Per worker.
};

}  // namespace trbm::core
