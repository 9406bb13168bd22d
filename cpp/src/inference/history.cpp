#include "inference/history.hpp"

#include <algorithm>
#include <numeric>

namespace trbm::core {
namespace {

constexpr std::array kLayers = {Layer::visible, Layer::hidden, Layer::inputs};

}  // namespace

ConstRows LaneHistory::Ring::at(std::int64_t time, bool past) const {
  const ConstRows rows = values.all().slice(first_row(time), lanes);
  return past ? rows.select(&owners[first_row(time)], lanes) : rows;
}

LaneHistory::LaneHistory(const Network& network, int lanes)
    : network_(&network), lanes_(lanes), spare_owners_(lanes) {
  for (const Link& link : network.layout().links) {
    ring(link.source).depth = std::max(ring(link.source).depth, link.lag + 1);
  }
  for (const Layer layer : kLayers) {
    Ring& frames = ring(layer);
    frames.lanes = layer == Layer::inputs ? 1 : lanes;
    frames.values = Buffer(frames.depth * frames.lanes, network.layout().shape.size_of(layer));
    frames.owners.resize(frames.values.rows());
  }
}

void LaneHistory::biases(Rows visible_bias, Rows hidden_bias) const {
  network_->start_biases(time_, visible_bias.row(0), hidden_bias.row(0));
  const auto add_links = [&](bool from_inputs) {
    for (const Link& link : network_->layout().links) {
      if ((link.source == Layer::inputs) != from_inputs || link.lag > time_) continue;
      const ConstRows source = lagged(link.source, link.lag);
      const Rows target =
          (link.target == Layer::visible ? visible_bias : hidden_bias).slice(0, source.rows);
      ops().product(target, target, source, (*network_)[link.matrix]);
    }
  };
  add_links(true);
  for (const Rows bias : {visible_bias, hidden_bias}) {
    copy(bias.slice(1, lanes_ - 1), bias.repeat(0, lanes_ - 1));
  }
  add_links(false);
}

void LaneHistory::advance() {
  for (Ring& frames : rings_) {
    const auto owners = frames.owners.begin() + frames.first_row(time_);
    std::iota(owners, owners + frames.lanes, 0);
  }
  ++time_;
}

void LaneHistory::resample(std::span<const int> parents) {
  for (const Layer layer : {Layer::visible, Layer::hidden}) {
    std::vector<int>& all = ring(layer).owners;
    for (auto owners = all.begin(); owners != all.end(); owners += lanes_) {
      for (int lane = 0; lane < lanes_; ++lane) spare_owners_[lane] = owners[parents[lane]];
      std::ranges::copy(spare_owners_, owners);
    }
  }
}

void LaneHistory::branch_from(const LaneHistory& other, std::span<const int> parents) {
  time_ = other.time_;
  for (const Layer layer : kLayers) {
    Ring& frames = ring(layer);
    const int copies = std::min(frames.lanes, static_cast<int>(parents.size()));
    for (int lag = 1; lag < frames.depth && lag <= time_; ++lag) {
      const ConstRows source = other.lagged(layer, lag);
      for (int lane = 0; lane < frames.lanes; ++lane) {
        frames.owners[frames.first_row(time_ - lag) + lane] = lane % copies;
        if (lane >= copies) continue;
        row_of(frames.next(time_ - lag), lane) = row_of(source, parents[lane] % source.rows);
      }
    }
  }
}

}  // namespace trbm::core
