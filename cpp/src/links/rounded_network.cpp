#include "links/rounded_network.hpp"

#include <algorithm>

namespace trbm::core {
namespace {

constexpr double kFewestRoundedWeights = 1024;
/// A product with rounded real visibles is off by up to a thousandth of the columns' spread. At
/// this gain, that is 3% of a column's noise, and costs it 0.0005 nats.
constexpr float kLargestRoundedGain = 1000;
/// Of the hidden units.
constexpr double kUsualOnes = 0.2;
constexpr int kManyChains = 8;

}  // namespace

bool RoundedNetwork::pays(const Network& network) {
  return static_cast<double>(network.n_visible()) * network.n_hidden() >= kFewestRoundedWeights;
}

RoundedNetwork::RoundedNetwork(const Network& network, int chains) : network_(&network) {
  const auto ones = chains >= kManyChains ? std::optional(kUsualOnes) : std::nullopt;
  down_sums_ = {Form::sums, network.n_hidden(), network.n_visible(), ones};
  up_sums_ = {Form::sums, network.n_visible(), network.n_hidden(), {}};
  down_sums_.keep_tables();
  refresh(nullptr);
}

RoundedNetwork::RoundedNetwork(const Network& network, bool grey_data, bool grey_reconstructions,
                               double ones)
    : network_(&network),
      real_data_(grey_data || !network.columns().all(Unit::binary)),
      real_model_(grey_reconstructions || !network.columns().all(Unit::binary)),
      ones_(ones) {
  const int visible = network.n_visible(), hidden = network.n_hidden();
  down_sums_ = {Form::sums, hidden, visible, kUsualOnes};
  down_sums_.keep_tables();
  if (!real_data_ || !real_model_) up_sums_ = {Form::sums, visible, hidden, ones};
  if (real_data_ || real_model_) up_pairs_ = {Form::pairs, visible, hidden, ones};
  if (network.columns().any(&UnitKind::follows_field)) {
    down_pairs_ = {Form::pairs, hidden, visible, ones};
  }
  for (const Link& link : network.layout().links) {
    RoundedMatrix& matrix = links_.emplace_back();
    if (!rounds(link)) continue;
    // From probabilities to log-odds, a few hundredths of noise are lost among the chains' own.
    const bool binary = network.columns().all(Unit::binary) ||
                        (link.source == Side::hidden && link.target == Side::hidden);
    const Form form = form_for(link.source);
    matrix = {binary && form == Form::pairs ? Form::quads : form, link.matrix.rows,
              link.matrix.cols, ones};
  }
}

Form RoundedNetwork::form_for(Side source) const {
  return source == Side::visible && !real_data_ ? Form::sums : Form::pairs;
}

bool RoundedNetwork::rounds(const Link& link) {
  return link.form == &dense_form() && link.source != Side::inputs;
}

/// Whether no column is predicted so closely that rounding the visibles would show. Only a column
/// that follows its field has a gain that tells.
bool RoundedNetwork::visibles_are_coarse() const {
  const Columns& columns = network_->columns();
  return row_of(columns.gains(), 0).maxCoeff() <= kLargestRoundedGain &&
         std::ranges::all_of(columns.groups(), [](const Columns::Group& group) {
           return group->kind().follows_field || group->kind().unit == Unit::binary;
         });
}

void RoundedNetwork::take(RoundedMatrix& rounded, ConstRows matrix, bool rounds) {
  rounded.assign(matrix);
  if (rounds) to_round_.push_back(&rounded);
}

void RoundedNetwork::refresh(Job* job) {
  const bool coarse = visibles_are_coarse();
  to_round_.clear();
  take(down_sums_, network_->down(), true);
  take(down_pairs_, network_->down(), coarse);
  take(up_sums_, network_->up(), true);
  take(up_pairs_, network_->up(), coarse);
  for (std::size_t i = 0; i < links_.size(); ++i) {
    const Link& link = network_->layout().links[i];
    take(links_[i], (*network_)[link.matrix], coarse || link.source != Side::visible);
  }
  RoundedMatrix::round(to_round_, job);
}

void RoundedNetwork::refresh_real_up(Job* job) {
  to_round_.clear();
  take(up_pairs_, network_->up(), visibles_are_coarse());
  RoundedMatrix::round(to_round_, job);
}

}  // namespace trbm::core
