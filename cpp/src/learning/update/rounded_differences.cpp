#include "learning/update/rounded_differences.hpp"

#include <algorithm>

namespace trbm::core {

RoundedDifferences::RoundedDifferences(const Network& network, const RoundedNetwork& rounded,
                                       int most_frames)
    : network_(&network),
      // The weights' gradient is a small difference of two sums, so it keeps 16 bits.
      data_hidden_(rounded.form_for(Side::visible), most_frames, network.n_hidden(), true),
      model_hidden_(rounded.form_for_reconstructions(), most_frames, network.n_hidden(), true) {
  for (const Link& link : network.layout().links) {
    shared_of_.push_back(-1);
    if (!RoundedNetwork::rounds(link)) continue;
    const Form form = rounded.form_for(link.source) == Form::sums ? Form::sums : Form::quads;
    auto same = std::ranges::find_if(shared_, [&](const Shared& other) {
      return other.form == form && other.first->target == link.target &&
             (other.first->twin < 0) == (link.twin < 0);
    });
    if (same == shared_.end()) {
      same = shared_.insert(same, {&link, form, {form, most_frames, link.matrix.cols, true}});
    }
    if (same->matrix.can_round()) shared_of_.back() = static_cast<int>(same - shared_.begin());
  }
}

void RoundedDifferences::round(const Differences& batch, Job& job) {
  data_hidden_.assign(batch.data_hidden);
  model_hidden_.assign(batch.model_hidden);
  all_ = {&data_hidden_, &model_hidden_};
  for (Shared& one : shared_) {
    one.matrix.assign(batch.into(one.first->target, one.first));
    all_.push_back(&one.matrix);
  }
  RoundedMatrix::round(all_, &job);
}

const RoundedMatrix* RoundedDifferences::into(const Link& link) const {
  const int index = shared_of_[&link - network_->layout().links.data()];
  return index < 0 ? nullptr : &shared_[index].matrix;
}

}  // namespace trbm::core
