#include "sequence/bridge.hpp"

#include <algorithm>
#include <cmath>

#include "sequence/online.hpp"

namespace trbm::core {
namespace {

/// Indices for derive(), chosen so that they cannot collide with those of the frame's Gibbs chains.
enum Purpose : Key { kNoise = Key{1} << 32, kRounding, kCensoring };

}  // namespace

void Bridge::advance(Cursor& cursor, History history, float temperature, const Key* keys) {
  const Network& network = cursor.network();
  if (std::ssize(past_) > network.layout().memory) past_.pop_back();
  const Rows values = past_.emplace_front(network, cursor.lanes()).visible.all();
  const bool is_tracked = network.layout().has_tracker();
  const float* given = cursor.frame().data;
  copy(values, cursor.next(Side::visible));
  for (int lane = 0; lane < values.rows && is_tracked; ++lane) {
    to_values(network, cursor.expected(lane), given, values.row(lane));
  }
  if (const auto found = corrections_->find(cursor.time()); found != corrections_->end()) {
    for (const Correction& one : found->second) correct(one, network, temperature, keys);
  }
  for (int lane = 0; lane < values.rows && is_tracked; ++lane) {
    censor(network, cursor.expected(lane), given, derive(keys[lane], kCensoring), values.row(lane));
  }
  if (history == History::filtered && !is_tracked) {
    next_rbm(cursor).hidden_probabilities(values, cursor.next(Side::hidden));
  }
  copy(past_.front().hidden.all(), cursor.next(Side::hidden));
  cursor.advance_with(values, Unobserved::drawn);
}

void Bridge::correct(const Correction& correction, const Network& network, float temperature,
                     const Key* keys) {
  const auto& [unknowns, target, pull, noise] = correction;
  const Rows values = past_.front().visible.all();
  const auto fresh = std::span(unknowns).last(target.size());
  std::vector<Key> own_keys(values.rows);
  for (int lane = 0; lane < values.rows; ++lane)
    own_keys[lane] = derive(keys[lane], kNoise, fresh[0].unit);
  Buffer normals(values.rows, static_cast<int>(fresh.size())), ones(1, normals.cols());
  row_of(ones.all(), 0) = 1;
  ops().sample_gaussian(normals.all(), normals.all(), ones.all().data, temperature,
                        {own_keys.data(), 0});

  Eigen::VectorXf known(unknowns.size());
  for (int lane = 0; lane < values.rows; ++lane) {
    for (Eigen::Index i = 0; const Unknown& one : unknowns) {
      known[i++] = past_[fresh[0].time - one.time].of(one.side).row(lane)[one.unit];
    }
    const Eigen::VectorXf moved = known.tail(target.size()) + target - pull * known +
                                  noise * Eigen::VectorXf(row_of(normals.all(), lane));
    for (Eigen::Index i = 0; const Unknown& one : fresh) {
      float& value = values.row(lane)[one.unit];
      value = static_cast<float>(std::clamp<double>(moved[i++], one.lowest, one.highest));
      if (network.columns().is(one.unit, Unit::binary) &&
          !std::ranges::binary_search(network.grey(), one.unit)) {
        value = uniform(derive(keys[lane], kRounding, one.unit)) < value ? 1 : 0;
      }
    }
  }
}

}  // namespace trbm::core
