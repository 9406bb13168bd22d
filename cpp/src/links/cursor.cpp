#include "links/cursor.hpp"

#include <algorithm>
#include <numeric>

namespace trbm::core {

Cursor::Cursor(const Network& network, int lanes)
    : network_(&network),
      lanes_(lanes),
      frame_(1, network.n_visible()),
      visible_bias_(lanes, network.n_visible()),
      hidden_bias_(lanes, network.n_hidden()),
      tracker_(network, lanes),
      residuals_(is_tracked() ? lanes : 0, network.n_visible()),
      below_(network.columns().any_censored() ? lanes : 0, network.n_visible()),
      above_(below_),
      values_(residuals_),
      log_changes_(lanes),
      all_lanes_(lanes),
      spare_owners_(lanes) {
  std::iota(all_lanes_.begin(), all_lanes_.end(), 0);
  for (const Side side : kSides) {
    Ring& ring = rings_[side];
    ring.depth = network.layout().reach[side] + 1;
    ring.lanes = side == Side::inputs ? 1 : lanes;
    ring.values = Buffer(ring.depth * ring.lanes, network.layout().shape.size_of(side));
    ring.zeros = Buffer(1, ring.values.cols());
    ring.owners.resize(ring.values.rows());
  }
}

ConstRows Cursor::lagged(Side side, int lag) const {
  const Ring& ring = rings_[side];
  if (lag > time_) return ring.zeros.all().repeat(0, ring.lanes);
  const int first = ring.first_row(time_ - lag);
  return ring.values.all().slice(first, ring.lanes).select(&ring.owners[first], ring.lanes);
}

void Cursor::reset() {
  time_ = 0;
  has_frame_ = false;
  forget_next();
  for (const int lane : all_lanes_) tracker_.reset(lane);
}

void Cursor::read_inputs(const Frames& inputs, std::size_t t, const Origin& origin) {
  has_frame_ = false;
  if (network_->n_inputs() == 0) return;
  forget_next();
  network_->input_columns().read(inputs, t, origin, next(Side::inputs).data);
}

void Cursor::read_frame(const Frames& frames, std::size_t t, const Origin& origin) {
  missing_ = network_->columns().read(frames, t, origin, frame_.all().data);
  has_frame_ = true;
  has_residuals_ = false;
}

void Cursor::read(const Recording& recording) {
  read_inputs(recording.inputs, time_, recording.input_origin);
  read_frame(recording.frames, time_, recording.origin);
}

Expectations Cursor::expected(int lane) {
  if (is_tracked() && !std::exchange(expects_, true)) tracker_.expect(*this, all_lanes_);
  return tracker_.expected(lane);
}

ConstRows Cursor::observed() {
  if (!is_tracked()) return frame().repeat(0, lanes_);
  if (std::exchange(has_residuals_, true)) return residuals_.all();
  copy(residuals_.all(), frame().repeat(0, lanes_));
  for (const int lane : all_lanes_) {
    log_changes_[lane] = to_residuals(*network_, expected(lane), residuals_.all().row(lane),
                                      all_intervals().slice(lane, 1));
  }
  return residuals_.all();
}

Biases Cursor::biases() {
  const Biases all{visible_bias_.all(), hidden_bias_.all()};
  if (std::exchange(biases_are_current_, true)) return all;
  const Biases shared{visible_bias_.top(1), hidden_bias_.top(1)};
  start_biases(*network_, *this, shared);
  add_links(*network_, Side::inputs, *this, shared);
  for (const Rows bias : {all.visible, all.hidden}) {
    copy(bias.slice(1, lanes_ - 1), bias.repeat(0, lanes_ - 1));
  }
  add_links(*network_, Side::visible, *this, all);
  add_links(*network_, Side::hidden, *this, all);
  return all;
}

void Cursor::convert_next_to_values() {
  for (int lane = 0; lane < values_.rows(); ++lane) {
    row_of(values_.all(), lane) = row_of(next(Side::visible), lane);
    to_values(*network_, expected(lane), given(), values_.all().row(lane));
  }
}

void Cursor::advance() {
  convert_next_to_values();
  finish_frame(Unobserved::filled);
}

void Cursor::advance_drawn(const Key* keys) {
  convert_next_to_values();
  for (int lane = 0; lane < values_.rows(); ++lane)
    censor(*network_, expected(lane), given(), derive(keys[lane], ~0ULL), values_.all().row(lane));
  finish_frame(Unobserved::drawn);
}

void Cursor::advance_with(ConstRows values, Unobserved unobserved) {
  copy(next(Side::visible), values);
  if (is_tracked()) copy(values_.all(), values);
  finish_frame(unobserved);
}

void Cursor::finish_frame(Unobserved unobserved) {
  const float* observed = unobserved == Unobserved::drawn ? given() : frame_.all().data;
  for (int lane = 0; lane < values_.rows(); ++lane) {
    expected(lane);
    tracker_.advance(lane, values_.all().row(lane), observed, unobserved,
                     next(Side::visible).row(lane));
  }
  for (Ring& ring : rings_) {
    const auto owners = ring.owners.begin() + ring.first_row(time_);
    std::iota(owners, owners + ring.lanes, 0);
  }
  ++time_;
  has_frame_ = false;
  forget_next();
}

void Cursor::revise(Side side, int age, int unit, float value) {
  const auto tracked = side == Side::visible ? network_->tracking().index_of(unit) : std::nullopt;
  const float change = tracked ? tracker_.revise(0, *tracked, age, value) : 0;
  if (age < rings_[side].depth) {
    float& entry = rings_[side].at(time_ - age).data[unit];
    entry = tracked ? entry + change : value;
  }
  // The tracker's expectations are kept on purpose. The revision came from observing the next
  // frame, whose error must be measured against the prediction that was made without it.
  biases_are_current_ = false;
}

void Cursor::transfer(StateTransfer& state) {
  state(time_, tracker_);
  require(time_ >= 0, "its time is negative");
  for (Ring& ring : rings_) {
    for (int row = 0; row < ring.depth; ++row) state(row_of(ring.values.all(), row));
  }
}

void Cursor::resample(std::span<const int> parents) {
  for (const Side side : {Side::visible, Side::hidden}) {
    std::vector<int>& all = rings_[side].owners;
    for (auto owners = all.begin(); owners != all.end(); owners += lanes_) {
      for (int lane = 0; lane < lanes_; ++lane) spare_owners_[lane] = owners[parents[lane]];
      std::ranges::copy(spare_owners_, owners);
    }
  }
  biases_are_current_ = false;
  if (!is_tracked()) return;
  if (!spare_tracker_) spare_tracker_.emplace(*network_, lanes_);
  for (const int lane : all_lanes_) spare_tracker_->copy_lane(lane, tracker_, parents[lane]);
  std::swap(tracker_, *spare_tracker_);
  has_residuals_ = false;
}

void Cursor::branch_from(const Cursor& other, std::span<const int> parents) {
  time_ = other.time_;
  has_frame_ = false;
  forget_next();
  for (const int lane : all_lanes_)
    tracker_.copy_lane(lane, other.tracker_, parents[lane % parents.size()] % other.lanes_);
  for (const Side side : kSides) {
    Ring& ring = rings_[side];
    const int copies = std::min(ring.lanes, static_cast<int>(parents.size()));
    for (int lag = 1; lag < ring.depth && lag <= time_; ++lag) {
      const ConstRows source = other.lagged(side, lag);
      for (int lane = 0; lane < ring.lanes; ++lane) {
        ring.owners[ring.first_row(time_ - lag) + lane] = lane % copies;
        if (lane >= copies) continue;
        row_of(ring.at(time_ - lag), lane) = row_of(source, parents[lane] % source.rows);
      }
    }
  }
}

}  // namespace trbm::core
