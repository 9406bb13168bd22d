/// Between a Network and the public Parameters.
#include <algorithm>
#include <cmath>
#include <set>

#include "model/network.hpp"
#include "support/require.hpp"

namespace trbm::core {
namespace {

constexpr float kLargestLogVariance = 40;

std::string describe(const std::vector<std::size_t>& shape) {
  std::string text;
  for (const std::size_t size : shape) text += message(text.empty() ? "" : ", ", size);
  return "(" + text + ")";
}

std::vector<double> per_column(const std::vector<double>& given, const char* name, int n,
                               bool is_scale) {
  if (given.empty()) return std::vector<double>(n, is_scale ? 1 : 0);
  require(std::ssize(given) == n, "parameter '", name, "' has ", given.size(), " values, but ", n,
          " are expected");
  for (const double value : given) {
    require(std::isfinite(value) && (!is_scale || value > 0), "parameter '", name,
            "' must be finite", is_scale ? " and positive" : "", ", not ", value);
  }
  return given;
}

/// Runs before anything is allocated, so that sizes are backed by values.
void check_tensors(const Layout& layout, const Tensors& tensors) {
  std::set<std::string> known;
  for (const Link& link : layout.links) known.insert(link.initial.name);
  for (const Slot* slot : layout.slots()) {
    const auto found = tensors.find(slot->name);
    const bool zero_by_default = slot == &layout.log_variance || known.contains(slot->name);
    require(found != tensors.end() || zero_by_default, "parameter '", slot->name, "' is missing");
    known.insert(slot->name);
    if (found == tensors.end()) continue;
    const Tensor& tensor = found->second;
    require(tensor.shape == slot->tensor_shape(), "parameter '", slot->name, "' has shape ",
            describe(tensor.shape), ", but ", describe(slot->tensor_shape()), " is expected");
    require(tensor.values.size() == static_cast<std::size_t>(slot->rows) * slot->cols,
            "parameter '", slot->name, "' has ", tensor.values.size(),
            " values, which does not match its shape");
    for (const float value : tensor.values) {
      require(std::isfinite(value), "parameter '", slot->name, "' is not finite");
      require(slot != &layout.log_variance || std::abs(value) <= kLargestLogVariance,
              "parameter 'log_variance' must be within +/-", kLargestLogVariance, ", not ", value);
    }
  }
  for (const auto& [name, tensor] : tensors) {
    require(known.contains(name), "unknown parameter '", name, "'");
  }
}

bool is_identity(const Columns& columns) {
  return std::ranges::all_of(columns.center(), [](double center) { return center == 0; }) &&
         std::ranges::all_of(columns.scale(), [](double scale) { return scale == 1; });
}

}  // namespace

std::vector<Unit> unit_per_column(const std::vector<Unit>& given, int n) {
  if (given.size() <= 1) return std::vector<Unit>(n, given.empty() ? Unit::binary : given[0]);
  require(std::ssize(given) == n, "visible names ", given.size(), " kinds, but there are ", n,
          " columns");
  return given;
}

Network Network::from_parameters(const Parameters& parameters) {
  require(parameters.kind == Kind::trbm || parameters.kind == Kind::rtrbm,
          "one layer's parameters cannot be a stack");
  Shape shape = shape_of(parameters.tensors);
  shape.gaussian = std::ranges::count(parameters.visible, Unit::gaussian) > 0;
  require(shape.gaussian || (!parameters.tensors.contains("log_variance") &&
                             parameters.center.empty() && parameters.scale.empty()),
          "parameters 'log_variance', 'center' and 'scale' are for Gaussian columns, but visible "
          "names none");
  Layout layout(shape);
  check_tensors(layout, parameters.tensors);

  Columns visible(unit_per_column(parameters.visible, shape.n_visible),
                  per_column(parameters.center, "center", shape.n_visible, false),
                  per_column(parameters.scale, "scale", shape.n_visible, true), true);
  Columns inputs(std::vector<Unit>(shape.n_inputs, Unit::gaussian),
                 per_column(parameters.input_center, "input_center", shape.n_inputs, false),
                 per_column(parameters.input_scale, "input_scale", shape.n_inputs, true), false);
  Network network(parameters.kind, std::move(layout), std::move(visible), std::move(inputs));
  for (const Slot* slot : network.layout().slots()) {
    const auto found = parameters.tensors.find(slot->name);
    if (found == parameters.tensors.end()) continue;
    copy(slot->in(network.values()),
         {found->second.values.data(), slot->cols, slot->rows, slot->cols});
  }
  network.refresh();
  return network;
}

Parameters Network::to_parameters() const {
  Parameters parameters{kind_, layout_.to_tensors(values_), visible_.units()};
  if (visible_.any_gaussian()) {
    parameters.center = visible_.center();
    parameters.scale = visible_.scale();
  }
  if (!is_identity(inputs_)) {
    parameters.input_center = inputs_.center();
    parameters.input_scale = inputs_.scale();
  }
  return parameters;
}

}  // namespace trbm::core
