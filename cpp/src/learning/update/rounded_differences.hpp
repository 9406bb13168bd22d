#pragma once

#include <vector>

#include "learning/update/differences.hpp"
#include "links/rounded_network.hpp"

namespace trbm::core {

/// A batch's differences, rounded once for all the tiles of the gradient. Their rounding is noise
/// without bias, and far less than that of the chains, so real sources need only 8 bits.
class RoundedDifferences {
 public:
  RoundedDifferences(const Network& network, const RoundedNetwork& rounded, int most_frames);

  void round(const Differences& batch, Job& job);

  /// What a link's source multiplies, or null if that is not rounded.
  const RoundedMatrix* into(const Link& link) const;
  const RoundedMatrix& data_hidden() const { return data_hidden_; }
  const RoundedMatrix& model_hidden() const { return model_hidden_; }

 private:
  /// What links of one form share.
  struct Shared {
    const Link* first;
    Form form;
    RoundedMatrix matrix;
  };

  const Network* network_;
  RoundedMatrix data_hidden_, model_hidden_;
  std::vector<Shared> shared_;
  std::vector<int> shared_of_;  ///< Per link, or -1.
  std::vector<RoundedMatrix*> all_;
};

}  // namespace trbm::core
