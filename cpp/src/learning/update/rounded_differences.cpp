#include "learning/update/rounded_differences.hpp"

#include <algorithm>

namespace trbm::core {

RoundedDifferences::RoundedDifferences(const Network& network, const RoundedNetwork& rounded,
                                       int most_frames)
    : network_(&network) {
  const auto for_weights = [&](Form form, RoundedMatrix& visible, RoundedMatrix& hidden) -> Term {
    if (!RoundedMatrix::pays(form, network.n_visible(), network.n_hidden())) return {};
    visible = {form, most_frames, network.n_visible(), rounded.ones(), Role::source};
    hidden = {form, most_frames, network.n_hidden(), rounded.ones(), Role::differences};
    return {&visible, &hidden};
  };
  data_ = for_weights(rounded.form_for_data(), data_visible_, data_hidden_);
  model_ = for_weights(rounded.form_for_reconstructions(), model_visible_, model_hidden_);

  for (const Link& link : network.layout().links) {
    Term& term = links_.emplace_back();
    const Form form = rounded.form_for(link.source);
    if (!RoundedNetwork::rounds(link) ||
        !RoundedMatrix::pays(form, link.matrix.rows, link.matrix.cols))
      continue;
    const auto share = [&](std::deque<Shared>& all, int cols, Role role, const auto& is_like) {
      const auto same = std::ranges::find_if(
          all, [&](const Shared& other) { return other.form == form && is_like(*other.first); });
      if (same != all.end()) return &same->matrix;
      return &all.emplace_back(Shared{&link, form, {form, most_frames, cols, rounded.ones(), role}})
                  .matrix;
    };
    term.source = share(sources_, link.matrix.rows, Role::source, [&](const Link& other) {
      return other.source == link.source && other.lag == link.lag;
    });
    term.differences =
        share(differences_, link.matrix.cols, Role::differences, [&](const Link& other) {
          return other.target == link.target && (other.twin < 0) == (link.twin < 0);
        });
  }
}

void RoundedDifferences::round(const Differences& batch, Job& job) {
  to_round_.clear();
  const auto take = [this](RoundedMatrix& rounded, ConstRows rows) {
    rounded.assign(rows);
    to_round_.push_back(&rounded);
  };
  take(model_visible_, batch.model_visible);
  take(model_hidden_, batch.model_hidden);
  take(data_hidden_, batch.data_hidden);
  for (Shared& one : differences_) take(one.matrix, batch.into(one.first->target, one.first));
  take(data_visible_, batch.data_visible);
  for (Shared& one : sources_) {
    take(one.matrix, batch.window->all().lagged(one.first->source, one.first->lag));
  }
  RoundedMatrix::round(to_round_, &job);
}

}  // namespace trbm::core
