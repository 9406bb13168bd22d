#include "links/rounded_network.hpp"

#include <algorithm>
#include <cmath>

namespace trbm::core {
namespace {

constexpr double kFewestRoundedWeights = 1024;
/// A product with rounded real visibles is off by up to a thousandth of the columns' spread. At
/// this precision, that is 3% of a column's noise, and costs it 0.0005 nats.
constexpr float kLargestRoundedPrecision = 1000;
/// The most log-likelihood that 8-bit quantisation noise may cost one unit in training, over all
/// its matrices. That inflates a real column's variance by 2%. The noise is unbiased, and a model
/// whose variance is 2% too large loses only 0.0001 nats.
constexpr float kMostNoiseNats = 0.01F;
/// The largest second derivative of a binary unit's loss by its log-odds.
constexpr float kBinaryCurvature = 0.25F;
/// The 7-bit quantisation steps of a row of standardised values, whose largest is about 4, and of a
/// row of probabilities.
constexpr float kUsualRealStep = 4.F / 63, kProbabilityStep = 1.F / 127;
/// The share of hidden units that are expected to be on.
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
  // The weights' gradient is a small difference of two sums. In 7 bits, small means and counts
  // would bias it. Quantisation noise is negligible only beside the noise of sampled
  // reconstructions.
  if (!grey_reconstructions && precisions_are_reliable()) of_real_visibles_ = Form::quads;
  if (real_data_ || real_model_) up_.fast = {of_real_visibles_, visible, hidden, ones};
  const bool has_real_columns = network.columns().any(&UnitKind::is_real);
  // This matrix is only used for gradients, whose sampling noise is far greater.
  if (has_real_columns) down_quads_ = {Form::quads, hidden, visible, ones};
  for (const Link& link : network.layout().links) {
    TwoPrecisions& versions = links_.emplace_back();
    if (!rounds(link)) continue;
    const Form form =
        link.target == Side::visible && link.source == Side::hidden && !precisions_are_reliable()
            ? Form::pairs
            : form_for(link.source);
    versions.fast = {form, link.matrix.rows, link.matrix.cols, ones};
    // A real column's own past may far outweigh that of any other.
    if (link.source == Side::visible && link.target == Side::visible && has_real_columns) {
      versions.fast.spare_diagonal();
    }
  }
  hidden_curvatures_.setConstant(hidden, kBinaryCurvature);
}

Form RoundedNetwork::form_for(Side source) const {
  return source == Side::visible && !real_data_ ? Form::sums : Form::quads;
}

bool RoundedNetwork::rounds(const Link& link) {
  return link.form == &dense_form() && link.source != Side::inputs && !link.only_location;
}

/// Whether every column's precision gives the curvature of its loss, as for real and binary ones.
bool RoundedNetwork::precisions_are_reliable() const {
  return std::ranges::all_of(network_->columns().groups(), [](const Columns::Group& group) {
    return group->kind().is_real || group->kind().unit == Unit::binary;
  });
}

/// Whether no column is predicted so closely that rounding the visibles would show.
bool RoundedNetwork::visibles_are_coarse() const {
  return precisions_are_reliable() &&
         row_of(network_->columns().precisions(), 0).maxCoeff() <= kLargestRoundedPrecision;
}

void RoundedNetwork::assign(RoundedMatrix& rounded, ConstRows matrix, bool rounds) {
  rounded.assign(matrix);
  if (rounds) to_round_.push_back(&rounded);
}

void RoundedNetwork::assign_fine(TwoPrecisions& versions, ConstRows matrix, bool rounds) {
  if (!versions.fine.can_round()) versions.fine = {Form::pairs, matrix.rows, matrix.cols, ones_};
  assign(versions.fine, matrix, rounds);
}

/// Keeps 8 bits if their noise fits the target's remaining budget, and otherwise falls back on 16.
/// Rows with unusually large entries are multiplied in float32.
void RoundedNetwork::choose_precision(TwoPrecisions& versions, ConstRows matrix, Side source,
                                      Side target, float& nats_left) {
  versions.is_noisy = false;
  if (!versions.fast.is_in(Form::quads)) return;
  const auto [per_squared_step, per_squared_norm] = versions.fast.noise(
      (target == Side::visible ? visible_curvatures_ : hidden_curvatures_).data());
  const bool real = source == Side::visible && !network_->columns().all(Unit::binary);
  const float step = real ? kUsualRealStep : kProbabilityStep;
  const double mean_square = real ? 1 : (source == Side::visible ? ones_ : kUsualOnes);
  const float nats = (per_squared_step * step * step +
                      per_squared_norm * static_cast<float>(mean_square * matrix.rows)) /
                     2;
  versions.is_noisy = nats > nats_left;
  if (versions.is_noisy) return assign_fine(versions, matrix, true);
  nats_left -= nats;
  versions.fast.limit_steps(std::sqrt(2 * kMostNoiseNats / per_squared_step));
}

void RoundedNetwork::refresh(Job* job) {
  const std::vector<Link>& links = network_->layout().links;
  const bool coarse = visibles_are_coarse();
  to_round_.clear();
  assign(down_sums_, network_->down(), true);
  assign(down_quads_, network_->down(), coarse);
  assign(up_sums_, network_->up(), true);
  assign(up_.fast, network_->up(), coarse);
  for (std::size_t i = 0; i < links_.size(); ++i) {
    assign(links_[i].fast, (*network_)[links[i].matrix],
           coarse || links[i].source != Side::visible);
  }
  RoundedMatrix::round(to_round_, job);

  const auto real_mask = row_of(network_->columns().real_mask(), 0);
  visible_curvatures_ =
      real_mask * row_of(network_->columns().precisions(), 0) + (1 - real_mask) * kBinaryCurvature;
  float for_visibles = kMostNoiseNats, for_hiddens = kMostNoiseNats;
  to_round_.clear();
  choose_precision(up_, network_->up(), Side::visible, Side::hidden, for_hiddens);
  for (std::size_t i = 0; i < links_.size(); ++i) {
    const Link& link = links[i];
    choose_precision(links_[i], (*network_)[link.matrix], link.source, link.target,
                     link.target == Side::visible ? for_visibles : for_hiddens);
  }
  RoundedMatrix::round(to_round_, job);
}

const RoundedMatrix& RoundedNetwork::refresh_fine_up(Job* job) {
  to_round_.clear();
  assign_fine(up_, network_->up(), visibles_are_coarse());
  RoundedMatrix::round(to_round_, job);
  return up_.fine;
}

}  // namespace trbm::core
