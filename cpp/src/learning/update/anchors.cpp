#include "learning/update/anchors.hpp"

namespace trbm::core {
namespace {

constexpr float kAnchorTolerance = 2e-5F;

}  // namespace

Anchors::Anchors(const Network& network, const Teaching& teaching) {
  const Layout& layout = network.layout();
  if (layout.own() == nullptr || !network.columns().any(&UnitKind::follows_field)) return;
  own_sums_ = Buffer(1, network.n_visible());
  // Decided once. A sum that only passes through 1 belongs to a column whose level others read.
  average(own_sums_.all(), network[network.layout().own()->matrix], 1);
  anchored_ = ((row_of(own_sums_.all(), 0) - 1).abs() < kAnchorTolerance).cast<float>() *
              row_of(network.columns().followers(), 0);
  not_patchy_ = (teaching.presence() == 1).cast<float>();
  for (const Side target : {Side::visible, Side::hidden}) {
    Family family{target};
    for (const Link& link : layout.links) {
      if (link.source == Side::visible && link.target == target && !link.is_own)
        family.matrices.push_back(&link.matrix);
    }
    if (family.matrices.empty()) continue;
    family.sums = Buffer(network.n_visible(), layout.shape.size_of(target));
    families_.push_back(std::move(family));
  }
}

void Anchors::note(const Network& network) {
  if (own_sums_.rows() == 0) return;
  for (auto& [target, matrices, sums] : families_) {
    set_zero(sums.all());
    for (const Slot* matrix : matrices) add(sums.all(), sums.all(), network[*matrix]);
  }
}

void Anchors::restore(Network& network) {
  if (own_sums_.rows() == 0 || !anchored_.any()) return;
  const Rows own = network.layout().own()->matrix.in(network.values());
  average(own_sums_.all(), own, 1);
  row_of(own_sums_.all(), 0) =
      anchored_ * (1 - row_of(own_sums_.all(), 0)) / static_cast<float>(own.rows);
  add(own, own, own_sums_.all().repeat(0, own.rows));

  for (auto& [target, matrices, sums] : families_) {
    const Rows lost = sums.all();
    for (const Slot* matrix : matrices) subtract(lost, lost, network[*matrix]);
    for (int source = 0; source < lost.rows; ++source) {
      const float real = network.columns().followers().data[source];
      auto row = row_of(lost, source);
      if (target == Side::hidden) {
        row *= anchored_[source];
      } else {
        row *= (real * anchored_).max(anchored_[source] * not_patchy_);
      }
    }
    for (const Slot* matrix : matrices) {
      const Rows values = matrix->in(network.values());
      ops().mix(values, 1, values, 1 / static_cast<float>(matrices.size()), lost);
    }
  }
}

}  // namespace trbm::core
