#include "model/layout.hpp"

#include <algorithm>

#include "links/kinds.hpp"
#include "support/require.hpp"

namespace trbm::core {

Layout::Layout(const Shape& requested) : shape(requested) {
  require(shape.n_visible >= 1 && shape.n_visible <= kMaxUnits, "the data must have from 1 to ",
          kMaxUnits, " columns, not ", shape.n_visible);
  require(shape.n_hidden >= 1 && shape.n_hidden <= kMaxUnits, "n_hidden must be from 1 to ",
          kMaxUnits, ", not ", shape.n_hidden);
  weights = place({"weights", shape.n_visible, shape.n_hidden});
  visible_bias = place({"visible_bias", 1, shape.n_visible, true});
  hidden_bias = place({"hidden_bias", 1, shape.n_hidden, true});
  declare_links(*this);
  for (const Link& link : links) reach[link.source] = std::max(reach[link.source], link.lag);
  max_lag = *std::max_element(reach.begin(), reach.end());
  if (!shape.has_opening) return;
  require(has_link_from(Side::visible), "parameter 'opening' needs a link from the visibles");
  opening =
      place({"opening", std::max(reach[Side::visible], reach[Side::inputs]), shape.n_visible});
  opening_center = place({"opening_center", 1, shape.n_visible, true, true});
  drift = place({"drift", 1, shape.n_visible, true, true});
}

const Link* Layout::own() const {
  const auto found = std::ranges::find_if(links, &Link::is_own);
  return found == links.end() ? nullptr : &*found;
}

Slot Layout::place(Slot slot) {
  const Eigen::Index floats = Eigen::Index{slot.rows} * stride_for(slot.cols);
  require(floats < (Eigen::Index{1} << 60) - size, "the model is too large to address");
  slot.offset = size;
  size += floats;
  if (slot.rows > 0) slots.push_back(slot);
  return slot;
}

Tensors Layout::to_tensors(const Eigen::VectorXf& flat) const {
  Tensors tensors;
  for (const Slot& slot : slots) {
    Tensor& tensor = tensors[slot.name];
    tensor.shape = slot.tensor_shape();
    tensor.values.resize(static_cast<std::size_t>(slot.rows) * slot.cols);
    copy({tensor.values.data(), slot.cols, slot.rows, slot.cols}, slot.in(flat));
  }
  return tensors;
}

}  // namespace trbm::core
