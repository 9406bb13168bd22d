#include "links/cursor.hpp"

#include <algorithm>
#include <numeric>

#include "links/opening.hpp"

namespace trbm::core {

Cursor::Cursor(const Network& network, int lanes)
    : network_(&network),
      lanes_(lanes),
      frame_(1, network.n_visible()),
      visible_bias_(lanes, network.n_visible()),
      hidden_bias_(lanes, network.n_hidden()),
      scratch_(network.layout().shape.has_opening ? lanes : 0, network.n_visible()),
      spare_owners_(lanes) {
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
  biases_are_current_ = has_frame_ = false;
}

void Cursor::set_has_frame(bool has) {
  if (in_opening() && (has || has_frame_)) biases_are_current_ = false;
  has_frame_ = has;
}

void Cursor::read_inputs(const Frames& inputs, std::size_t t, const Origin& origin) {
  set_has_frame(false);
  if (network_->n_inputs() == 0) return;
  biases_are_current_ = false;
  network_->input_columns().read(inputs, t, origin, next(Side::inputs).data);
}

void Cursor::read_frame(const Frames& frames, std::size_t t, const Origin& origin) {
  missing_ = network_->columns().read(frames, t, origin, frame_.all().data);
  set_has_frame(true);
}

void Cursor::read(const Recording& recording) {
  read_inputs(recording.inputs, time_, recording.input_origin);
  read_frame(recording.frames, time_, recording.origin);
}

Biases Cursor::biases() {
  const Biases all{visible_bias_.all(), hidden_bias_.all(), scratch_.all()};
  if (std::exchange(biases_are_current_, true)) return all;
  const Biases shared{visible_bias_.top(1), hidden_bias_.top(1)};
  start_biases(*network_, *this, shared);
  add_links(*network_, Side::inputs, *this, shared);
  for (const Rows bias : {all.visible, all.hidden}) {
    copy(bias.slice(1, lanes_ - 1), bias.repeat(0, lanes_ - 1));
  }
  add_links(*network_, Side::visible, *this, all);
  add_links(*network_, Side::hidden, *this, all);
  if (has_frame_ && in_opening()) meet_frames(*network_, *this, frame().repeat(0, lanes_), all);
  return all;
}

void Cursor::advance_drawn() {
  if (in_opening()) {
    stretch_draws(*network_, time_, has_frame_ ? frame() : ConstRows{}, biases().visible,
                  next(Side::visible));
  }
  advance();
}

void Cursor::advance() {
  for (Ring& ring : rings_) {
    const auto owners = ring.owners.begin() + ring.first_row(time_);
    std::iota(owners, owners + ring.lanes, 0);
  }
  ++time_;
  biases_are_current_ = has_frame_ = false;
}

void Cursor::revise(Side side, int age, int unit, float value) {
  rings_[side].at(time_ - age).data[unit] = value;
  biases_are_current_ = false;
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
}

void Cursor::branch_from(const Cursor& other, std::span<const int> parents) {
  time_ = other.time_;
  biases_are_current_ = has_frame_ = false;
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
