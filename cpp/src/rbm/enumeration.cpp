#include "rbm/enumeration.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <stdexcept>

namespace trbm::core {
namespace {

constexpr int kBlockBits = 7;  // A block holds all the states of the first kBlockBits listed units.
constexpr int kBlockStates = 1 << kBlockBits;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// Measured, in nanoseconds.
constexpr double kPerState = 0.6, kPerWeight = 0.3, kPerLabel = 1, kPerLabelWeight = 0.03;

/// `per_state` is the cost of summing out the other side.
double cost_of_listing(int bits, double per_state) {
  if (bits > Enumeration::kMaxBits) return kInfinity;
  return std::max(1 << bits, kernels::kPad) * (kPerState + per_state);
}

}  // namespace

Enumeration::Plan Enumeration::plan_for(const Network& network, const float* observed) {
  int free = 0, binary = 0, closed_forms = 0;
  double per_state = 0;
  const Labels* free_labels = nullptr;
  for (const auto& group : network.columns().groups()) {
    const auto n = static_cast<int>(
        std::ranges::count_if(group->places(), [=](int i) { return is_free(observed, i); }));
    free += n;
    binary += group->kind().unit == Unit::binary ? n : 0;
    closed_forms += group->kind().has_closed_form ? n : 0;
    per_state += group->kind().has_closed_form ? 0 : n * group->kind().cost;
    for (const Labels& labels : group->labels()) {
      if (!is_free(observed, labels.first())) continue;
      free_labels = &labels;
      if (labels.is_embedded())
        per_state += labels.count() * (kPerLabel + kPerLabelWeight * labels.width());
    }
  }
  const int hiddens = network.n_hidden();
  const double folding = kPerWeight * network.n_visible() * hiddens;
  if (free_labels != nullptr && free == free_labels->width()) {
    const int weights = hiddens + (free_labels->is_embedded() ? free : 0);
    const double listing = free_labels->count() * (kPerLabel + kPerLabelWeight * weights);
    return {false, 0, 0, folding + listing, free_labels};
  }
  const double by_hiddens =
      cost_of_listing(hiddens, per_state) + kPerWeight * closed_forms * hiddens * hiddens;
  const double by_visibles =
      binary < free ? kInfinity : cost_of_listing(binary, kBinary.cost * hiddens);
  if (free > 0 && by_hiddens < by_visibles) {
    return {true, hiddens, free - closed_forms, folding + by_hiddens};
  }
  return {false, free, hiddens, folding + by_visibles};
}

double Enumeration::cost(const Network& network, const float* observed) {
  return plan_for(network, observed).cost;
}

bool Enumeration::lists_labels(const Network& network) {
  return network.n_columns() == 1 && network.columns().is(0, Unit::categorical);
}

Enumeration::Enumeration(const Network& network, double max_cost)
    : network_(&network),
      max_cost_(std::min(max_cost, std::numeric_limits<double>::max())),
      hiddens_(kBinary.make({}, 0)),
      folded_(network),
      patterns_(kMaxBits, kBlockStates),
      states_(1, network.n_hidden()) {
  // Up to kPad states cost the same, so either side may be the one listed.
  int bits = std::clamp(network.n_hidden(), std::countr_zero(unsigned{kernels::kPad}), kMaxBits);
  if (network.n_hidden() > kMaxBits) bits = std::min(bits, network.n_visible());
  while (bits > 0 && cost_of_listing(bits, 0) > max_cost_) --bits;
  tree_.resize((2 << bits) + kernels::kPad);
  spare_.resize(1 << bits >> 1);
  const int labels = std::ranges::max(network.columns().described(), {}, &Column::labels).labels;
  label_weights_ = Buffer(1, labels);
  const bool tables_visibles = network.n_hidden() <= kMaxBits || labels > 0;
  const int tabled = std::max(tables_visibles ? network.n_visible() : 0, network.n_hidden());
  for (auto* array : {&bias_, &offsets_, &first_moment_, &second_moment_}) array->resize(tabled);
  rounded_offsets_.resize(tabled);
  couplings_ = Buffer(tabled, kMaxBits);
  table_ = Buffer(tabled, kBlockStates);
  for (int bit = 0; bit < kBlockBits; ++bit) {
    for (int state = 0; state < kBlockStates; ++state) {
      patterns_.all().row(bit)[state] = static_cast<float>(state >> bit & 1);
    }
  }
}

bool Enumeration::affords(const float* observed) const {
  const Plan plan = plan_for(*network_, observed);
  return plan.cost <= max_cost_ || plan.bits == 0;
}

double Enumeration::solve(const ConditionalRbm& rbm, int row, const float* observed,
                          float temperature) {
  plan_ = plan_for(*network_, observed);
  if (plan_.cost == kInfinity || (2 << plan_.bits) > tree_.size()) {
    throw std::logic_error("this frame has too many states to enumerate");
  }
  rbm_ = rbm.slice(row, 1);
  temperature_ = temperature;
  has_levels_ = false;
  folded_.fold(rbm, row, observed);
  double constant = folded_.log_weight;
  if (plan_.labels != nullptr) return constant + list_labels();
  for (const auto& [units, first, places] : folded_.parts) {
    if (first >= folded_.n_tabled)
      constant += units->log_normaliser(observed, folded_.anchor.data());
  }

  form_.topRows(plan_.bits).setZero();
  set_zero(couplings_.top(plan_.tabled));
  plan_.lists_hiddens ? list_hiddens() : list_visibles();

  const int states = 1 << plan_.bits;
  double* const energies = level(plan_.bits).data();
  ops().quadratic_table(energies, form_.data(), kMaxBits, plan_.bits);
  const int padded = std::max(states, kernels::kPad);
  std::fill(energies + states, energies + padded, -kInfinity);
  if (plan_.tabled > 0) {
    const int cols = std::min(padded, kBlockStates);
    ops().product(table_.top(plan_.tabled).columns(0, cols), {}, couplings_.top(plan_.tabled),
                  patterns_.all().columns(0, cols));
    for_each_block([](auto block, const Units& units, const FieldTable& fields, int /*first*/) {
      units.add_log_normalisers(fields, block.data());
    });
  }
  const kernels::Exponentials total = ops().exponentiate(energies, padded);
  return constant + total.peak + std::log(total.sum);
}

void Enumeration::list_hiddens() {
  const ConstRows weights = network_->weights();
  const int bits = plan_.bits;
  // A Gaussian unit integrates to exp(gain · (h · W_i)² / 2).
  for (const int i : std::span(folded_.free).subspan(plan_.tabled)) {
    const float* w = weights.row(i);
    const double gain = double{network_->columns().precisions().data[i]} / temperature_;
    for (int j = 0; j < bits; ++j) {
      const double scaled = gain * w[j];
      for (int k = 0; k <= j; ++k) form_(j, k) += scaled * w[k];
    }
  }
  auto biases = form_.diagonal().head(bits).array();
  biases = biases / 2 + folded_.hidden_bias / temperature_;
  for (int u = 0; u < plan_.tabled; ++u) {
    bias_[u] = double{folded_.visible_bias[folded_.free[u]]} / temperature_;
    row_of(couplings_.all(), u).head(bits) = row_of(weights, folded_.free[u]) / temperature_;
  }
}

void Enumeration::list_visibles() {
  bias_.head(plan_.tabled) = folded_.hidden_bias / temperature_;
  for (int bit = 0; bit < plan_.bits; ++bit) {
    const int i = folded_.free[bit];
    form_(bit, bit) = double{folded_.visible_bias[i]} / temperature_;
    array_of(couplings_.top(plan_.tabled)).col(bit) = row_of(network_->weights(), i) / temperature_;
  }
}

double Enumeration::list_labels() {
  // Clears the padding, which may hold weights from a column with more labels.
  set_zero(label_weights_.all());
  const double shared = plan_.labels->log_marginals(label_weights(), folded_.visible_bias.data(),
                                                    folded_.hidden_bias, temperature_);
  return shared + normalise(label_weights());
}

/// Calls `visit(block of level(bits), units, their fields, their first row)` for each tabled kind.
template <class Visit>
void Enumeration::for_each_block(const Visit& visit) {
  const int size = std::min(1 << plan_.bits, kBlockStates);
  auto offsets = offsets_.head(plan_.tabled);
  offsets = bias_.head(plan_.tabled);
  // In the order of a Gray code, one listed unit changes from block to block.
  for (unsigned count = 0; count < (1U << plan_.bits) / size; ++count) {
    const unsigned block = count ^ count >> 1;
    if (count > 0) {
      const int flipped = std::countr_zero(count);
      const double sign = (block >> flipped & 1) != 0 ? 1 : -1;
      offsets += sign * widened(array_of(couplings_.top(plan_.tabled)).col(kBlockBits + flipped));
    }
    rounded_offsets_.head(plan_.tabled) = offsets.cast<float>();
    const auto visit_rows = [&](const Units& units, std::span<const int> places, int first, int n) {
      visit(level(plan_.bits).segment(Eigen::Index{block} * size, size), units,
            {places, &offsets_[first], &rounded_offsets_[first],
             table_.all().slice(first, n).columns(0, size), temperature_},
            first);
    };
    if (!plan_.lists_hiddens) visit_rows(*hiddens_, {}, 0, plan_.tabled);
    for (const auto& [units, first, places] : folded_.parts) {
      if (!plan_.lists_hiddens || first >= plan_.tabled) break;
      visit_rows(*units, places, first, static_cast<int>(places.size()));
    }
  }
}

void Enumeration::sum_levels() {
  if (std::exchange(has_levels_, true)) return;
  for (int bits = plan_.bits - 1; bits >= 0; --bits) {
    level(bits) = level(bits + 1).head(1 << bits) + level(bits + 1).tail(1 << bits);
  }
}

void Enumeration::listed_means() {
  sum_levels();
  for (int bit = 0; bit < plan_.bits; ++bit) {
    listed_mean_[bit] = std::min(level(bit + 1).tail(1 << bit).sum() / level(0)[0], 1.0);
  }
}

/// Like for_each_block, but passes the block's probabilities as the first argument.
template <class Visit>
void Enumeration::for_weighted_blocks(const Visit& visit) {
  sum_levels();
  if (plan_.tabled == 0) return;
  for_each_block([&](auto block, const Units& units, const FieldTable& fields, int first) {
    std::array<float, kBlockStates> weights{};
    Eigen::ArrayXf::Map(weights.data(), block.size()) =
        (block * (1 / level(0)[0])).template cast<float>();
    visit(weights.data(), units, fields, first);
  });
}

void Enumeration::tabled_moments() {
  first_moment_.head(plan_.tabled) = second_moment_.head(plan_.tabled) = 0;
  for_weighted_blocks(
      [&](const float* weights, const Units& units, const FieldTable& fields, int first) {
        units.add_moments(fields, weights, &first_moment_[first], &second_moment_[first]);
      });
}

void Enumeration::label_probabilities(const Labels& labels, Rows out) {
  if (plan_.labels != nullptr) return copy(out, label_weights());
  set_zero(out);
  for_weighted_blocks([&](const float* weights, const Units&, const FieldTable& fields, int) {
    const auto place = std::ranges::find(fields.places, labels.first());
    if (place == fields.places.end()) return;
    labels.add_probabilities(fields, static_cast<int>(place - fields.places.begin()), weights,
                             out.data);
  });
}

void Enumeration::hidden_means(float* mean) {
  if (plan_.labels != nullptr) {
    first_moment_ = 0;
    rounded_offsets_.head(network_->n_hidden()) = folded_.hidden_bias.cast<float>();
    plan_.labels->add_hidden_means(first_moment_.data(), rounded_offsets_.data(),
                                   label_weights().data);
  } else {
    plan_.lists_hiddens ? listed_means() : tabled_moments();
  }
  const double* found = plan_.lists_hiddens ? listed_mean_.data() : first_moment_.data();
  const int n = network_->n_hidden();
  Eigen::ArrayXf::Map(mean, n) = Eigen::ArrayXd::Map(found, n).min(1.0).cast<float>();
}

void Enumeration::visible_moments(float* mean, float* variance) {
  if (plan_.labels != nullptr) {
    first_moment_ = second_moment_ = 0;
    plan_.labels->add_moments(label_weights().data, first_moment_.data(), second_moment_.data());
  } else {
    listed_means();
  }
  if (plan_.lists_hiddens) tabled_moments();
  const auto n_free = static_cast<int>(folded_.free.size());
  if (variance != nullptr && folded_.n_tabled < n_free) hidden_covariance();
  std::ranges::copy(folded_.anchor, mean);
  if (variance != nullptr) std::fill_n(variance, folded_.anchor.size(), 0.F);
  for (int u = 0; u < n_free; ++u) {
    const int i = folded_.free[u];
    double first = 0, spread = 0;
    if (u >= folded_.n_tabled) {
      const auto w = widened(row_of(network_->weights(), i)).matrix();
      first = w.dot(listed_mean_.head(plan_.bits));
      spread = 1 / network_->columns().precisions().data[i];
      for (int j = 0; variance != nullptr && j < plan_.bits; ++j) {
        spread += w[j] * w.dot(covariance_.col(j).head(plan_.bits));
      }
    } else if (plan_.lists_hiddens || plan_.labels != nullptr) {
      first = first_moment_[u];
      spread = second_moment_[u] - first * first;
    } else {
      first = listed_mean_[u];
    }
    network_->columns().group_of(i).reconcile(first, spread);
    mean[i] += static_cast<float>(first);
    if (variance != nullptr) variance[i] = static_cast<float>(std::max(spread, 0.0));
  }
}

Eigen::Ref<const Eigen::MatrixXd> Enumeration::hidden_covariance() {
  listed_means();
  for (int j = 0; j < plan_.bits; ++j) {
    covariance_(j, j) = listed_mean_[j] * (1 - listed_mean_[j]);
    spare_.head(1 << j) = level(j + 1).tail(1 << j);
    for (int k = j - 1; k >= 0; --k) {
      const auto with_both = spare_.segment(1 << k, 1 << k);
      covariance_(j, k) = covariance_(k, j) =
          with_both.sum() / level(0)[0] - listed_mean_[j] * listed_mean_[k];
      spare_.head(1 << k) += with_both;
    }
  }
  return covariance_.topLeftCorner(plan_.bits, plan_.bits);
}

void Enumeration::draw(Key key, Rows visible, Rows hidden) {
  sum_levels();
  float* const states = hidden.rows > 0 ? hidden.row(0) : states_.all().data;
  if (!plan_.lists_hiddens) row_of(visible, 0) = folded_.anchor;
  if (plan_.labels != nullptr) {
    plan_.labels->write(label_at(label_weights(), uniform(derive(key, 0))), visible.row(0));
  }
  for (int bit = 0, state = 0; bit < plan_.bits; ++bit) {
    const bool on =
        uniform(derive(key, bit)) * level(bit)[state] < level(bit + 1)[state + (1 << bit)];
    state += on ? 1 << bit : 0;
    (plan_.lists_hiddens ? states[bit] : visible.row(0)[folded_.free[bit]]) = on ? 1 : 0;
  }
  if (plan_.lists_hiddens) {
    rbm_.sample_visibles({states, 0, 1, plan_.bits}, temperature_, {&key, 0}, visible);
  } else if (hidden.rows > 0) {
    rbm_.sample_hiddens(visible, temperature_, {&key, 0}, hidden);
  }
}

}  // namespace trbm::core
