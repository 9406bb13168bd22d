#pragma once

#include <deque>
#include <vector>

#include "learning/update/differences.hpp"
#include "links/rounded_network.hpp"

namespace trbm::core {

/// A batch's sources and differences, rounded once for all the tiles of the gradient. Their
/// rounding is noise without bias, and far less than that of the chains, so links need only 8 bits.
class RoundedDifferences {
 public:
  /// Part of a gradient: source' · differences. Both are null if it is not rounded.
  struct Term {
    explicit operator bool() const { return source != nullptr; }

    const RoundedMatrix *source = nullptr, *differences = nullptr;
  };

  RoundedDifferences(const Network& network, const RoundedNetwork& rounded, int most_frames);

  void round(const Differences& batch, Job& job);

  Term of(const Link& link) const { return links_[&link - network_->layout().links.data()]; }
  Term of_data() const { return data_; }
  Term of_model() const { return model_; }

 private:
  /// A side's past, or the differences of its bias, for all the links that are like `first`.
  struct Shared {
    const Link* first;
    Form form;
    RoundedMatrix matrix;
  };

  const Network* network_;
  RoundedMatrix data_visible_, data_hidden_, model_visible_, model_hidden_;
  std::deque<Shared> sources_, differences_;
  Term data_, model_;
  std::vector<Term> links_;
  std::vector<RoundedMatrix*> to_round_;
};

}  // namespace trbm::core
