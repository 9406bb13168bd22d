#include "model/layout.hpp"

#include <algorithm>
#include <array>
#include <charconv>
#include <string_view>

#include "support/require.hpp"

namespace trbm::core {
namespace {

struct LinkKind {
  std::string_view name;
  std::vector<int> Lags::* lags;
  Layer source, target;
};

constexpr std::array<LinkKind, 6> kLinkKinds = {{
    {"xv", &Lags::xv, Layer::inputs, Layer::visible},
    {"xh", &Lags::xh, Layer::inputs, Layer::hidden},
    {"vv", &Lags::vv, Layer::visible, Layer::visible},
    {"vh", &Lags::vh, Layer::visible, Layer::hidden},
    {"hv", &Lags::hv, Layer::hidden, Layer::visible},
    {"hh", &Lags::hh, Layer::hidden, Layer::hidden},
}};

void check_lags(const LinkKind& kind, const std::vector<int>& sorted, const Shape& shape) {
  if (sorted.empty()) return;
  const int shortest = kind.source == Layer::inputs ? 0 : 1;
  for (const int lag : sorted) {
    require(lag >= shortest && lag <= kMaxLag, "lags of ", kind.name, " must be from ", shortest,
            " to ", kMaxLag, ", not ", lag);
  }
  const auto repeated = std::adjacent_find(sorted.begin(), sorted.end());
  require(repeated == sorted.end(), "lags of ", kind.name, " list a lag twice");
  require(shape.size_of(kind.source) > 0, "links ", kind.name, " need known inputs");
}

int size_along(const Tensor& tensor, const std::string& name, std::size_t axis) {
  require(tensor.shape.size() == 2, "parameter '", name, "' must be a matrix");
  require(tensor.shape[axis] >= 1 && tensor.shape[axis] <= std::size_t{kMaxUnits}, "parameter '",
          name, "' must have from 1 to ", kMaxUnits, " rows and columns");
  return static_cast<int>(tensor.shape[axis]);
}

}  // namespace

Layout::Layout(const Shape& requested) : shape(requested) {
  require(shape.n_visible >= 1 && shape.n_visible <= kMaxUnits, "the data must have from 1 to ",
          kMaxUnits, " columns, not ", shape.n_visible);
  require(shape.n_hidden >= 1 && shape.n_hidden <= kMaxUnits, "n_hidden must be from 1 to ",
          kMaxUnits, ", not ", shape.n_hidden);
  const auto place = [this](std::string name, int rows, int cols, bool is_vector) {
    Slot slot{std::move(name), size, rows, cols, is_vector};
    const Eigen::Index floats = Eigen::Index{rows} * stride_for(cols);
    require(floats < (Eigen::Index{1} << 60) - size, "the model is too large to address");
    size += floats;
    return slot;
  };
  weights = place("weights", shape.n_visible, shape.n_hidden, false);
  visible_bias = place("visible_bias", 1, shape.n_visible, true);
  hidden_bias = place("hidden_bias", 1, shape.n_hidden, true);
  log_variance = place("log_variance", shape.gaussian ? 1 : 0, shape.n_visible, true);

  for (const LinkKind& kind : kLinkKinds) {
    std::vector<int>& lags = shape.lags.*kind.lags;
    std::sort(lags.begin(), lags.end());
    check_lags(kind, lags, shape);
    for (auto lag = lags.rbegin(); lag != lags.rend(); ++lag) {
      const std::string name = message(kind.name, '.', *lag);
      const int targets = shape.size_of(kind.target);
      links.push_back({kind.source, kind.target, *lag,
                       place(name, shape.size_of(kind.source), targets, false),
                       place(name + ".initial", *lag > 0 ? 1 : 0, targets, true)});
      max_lag = std::max(max_lag, *lag);
    }
  }
}

std::vector<const Slot*> Layout::slots() const {
  std::vector<const Slot*> all = {&weights, &visible_bias, &hidden_bias, &log_variance};
  for (const Link& link : links) all.insert(all.end(), {&link.matrix, &link.initial});
  std::erase_if(all, [](const Slot* slot) { return slot->rows == 0; });
  return all;
}

Tensors Layout::to_tensors(const Eigen::VectorXf& flat) const {
  Tensors tensors;
  for (const Slot* slot : slots()) {
    Tensor& tensor = tensors[slot->name];
    tensor.shape = slot->tensor_shape();
    tensor.values.resize(static_cast<std::size_t>(slot->rows) * slot->cols);
    copy({tensor.values.data(), slot->cols, slot->rows, slot->cols}, slot->in(flat));
  }
  return tensors;
}

bool Layout::has_link_from(Layer source) const {
  return std::any_of(links.begin(), links.end(),
                     [source](const Link& link) { return link.source == source; });
}

Shape shape_of(const Tensors& tensors) {
  const auto weights = tensors.find("weights");
  require(weights != tensors.end(), "parameter 'weights' is missing");
  Shape shape;
  shape.n_visible = size_along(weights->second, weights->first, 0);
  shape.n_hidden = size_along(weights->second, weights->first, 1);
  for (const auto& [name, tensor] : tensors) {
    for (const LinkKind& kind : kLinkKinds) {
      if (name.size() < 4 || !name.starts_with(kind.name) || name[2] != '.') continue;
      int lag = 0;
      std::from_chars(name.data() + 3, name.data() + name.size(), lag);
      if (name != message(kind.name, '.', lag)) continue;
      (shape.lags.*kind.lags).push_back(lag);
      if (kind.source == Layer::inputs) shape.n_inputs = size_along(tensor, name, 0);
    }
  }
  return shape;
}

}  // namespace trbm::core
