#include "rbm/state_pool.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "support/random.hpp"

namespace trbm::core {
namespace {

/// The pool is small because an entry's free energy costs about as much as a sweep of one chain.
constexpr int kEntriesPerChain = 24, kWeighedTogether = 32;

}  // namespace

StatePool::StatePool(ConstRows up, int chains)
    : up_(up),
      stride_((up.rows + 31) / 32),
      slots_(std::bit_ceil(4U * chains * kEntriesPerChain)),
      places_(chains),
      words_(stride_ * chains * kEntriesPerChain),
      inputs_(kWeighedTogether, up.cols),
      transposed_(up.cols, kWeighedTogether) {
  owners_.reserve(words_.size() / stride_);
  totals_.reserve(owners_.capacity());
}

void StatePool::clear() {
  std::ranges::fill(slots_, kNone);
  std::ranges::fill(places_, kNone);
  owners_.clear();
  totals_.clear();
}

void StatePool::add(Bits states) {
  for (int chain = 0; chain < states.rows; ++chain) {
    const std::uint32_t* words = states.row(chain);
    const auto is_entry = [&](int entry) {
      std::uint32_t differences = 0;
      for (int w = 0; w < stride_; ++w) differences |= words[w] ^ words_[entry * stride_ + w];
      return differences == 0;
    };
    if (places_[chain] != kNone && is_entry(places_[chain])) continue;
    Key hash = 0;
    for (int w = 0; w < stride_; ++w) hash = (std::rotl(hash, 29) ^ words[w]) * 0x9e3779b97f4a7c15;
    std::size_t slot = hash >> 32;
    while (slots_[slot &= slots_.size() - 1] != kNone && !is_entry(slots_[slot])) ++slot;
    int& entry = slots_[slot];
    if (entry == kNone && std::ssize(owners_) * stride_ < std::ssize(words_)) {
      entry = static_cast<int>(owners_.size());
      std::copy_n(words, stride_, &words_[entry * stride_]);
      owners_.push_back(chain);
    }
    if (entry != kNone && owners_[entry] != chain) owners_[entry] = kNone;
    places_[chain] = entry;
  }
}

int StatePool::jump(Bits states, const float* visible_bias, const float* hidden_bias, Draw draw) {
  int met = 0;
  for (int chain = 0; chain < states.rows; ++chain) {
    if (places_[chain] == kNone || owners_[places_[chain]] == chain) continue;
    if (met++ == 0) weigh_new_entries(visible_bias, hidden_bias);
    const double point = uniform(derive(draw.keys[chain], draw.counter)) * totals_.back();
    const auto entry = std::lower_bound(totals_.begin(), totals_.end(), point) - totals_.begin();
    if (owners_[entry] != chain) std::copy_n(&words_[entry * stride_], stride_, states.row(chain));
  }
  return met;
}

void StatePool::jump_back(Bits states) const {
  for (int chain = 0; chain < states.rows; ++chain) {
    if (places_[chain] == kNone) continue;
    std::copy_n(&words_[places_[chain] * stride_], stride_, states.row(chain));
  }
}

void StatePool::weigh_new_entries(const float* visible_bias, const float* hidden_bias) {
  while (totals_.size() < owners_.size()) {
    const auto first = static_cast<int>(totals_.size());
    const int count = std::min(kWeighedTogether, static_cast<int>(owners_.size()) - first);
    const Bits states{&words_[first * stride_], stride_, count, up_.rows};
    const Rows table = transposed_.all().columns(0, count);
    ops().bit_product(inputs_.top(count), {}, states, up_, false);
    ops().transpose(table, inputs_.top(count));
    std::array<double, kWeighedTogether> log_weights{};
    ops().softplus_sums(log_weights.data(), hidden_bias, table, nullptr);
    for (int i = 0; i < count; ++i) {
      for (int w = 0; w < stride_; ++w) {
        for (std::uint32_t word = states.row(i)[w]; word != 0; word &= word - 1) {
          log_weights[i] += visible_bias[32 * w + std::countr_zero(word)];
        }
      }
      if (totals_.empty() || log_weights[i] > peak_) {
        const double shrinkage = std::exp(std::exchange(peak_, log_weights[i]) - log_weights[i]);
        for (double& total : totals_) total *= shrinkage;
      }
      totals_.push_back(std::exp(log_weights[i] - peak_) + (totals_.empty() ? 0 : totals_.back()));
    }
  }
}

}  // namespace trbm::core
