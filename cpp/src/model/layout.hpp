/// Where each parameter lies in one flat vector. Gradients and optimiser moments share the layout.
#pragma once

#include <Eigen/Core>
#include <string>
#include <vector>

#include "model/buffer.hpp"
#include "trbm/parameters.hpp"

namespace trbm::core {

constexpr int kMaxUnits = 1 << 24;
constexpr int kMaxLag = 10'000;

enum class Layer { visible, hidden, inputs };

/// One tensor. A parameter that the model lacks has no rows.
struct Slot {
  Rows in(Eigen::VectorXf& flat) const {
    return {flat.data() + offset, stride_for(cols), rows, cols};
  }
  ConstRows in(const Eigen::VectorXf& flat) const {
    return {flat.data() + offset, stride_for(cols), rows, cols};
  }
  std::vector<std::size_t> tensor_shape() const {
    if (is_vector) return {static_cast<std::size_t>(cols)};
    return {static_cast<std::size_t>(rows), static_cast<std::size_t>(cols)};
  }

  std::string name;
  Eigen::Index offset = 0;
  int rows = 0, cols = 0;
  bool is_vector = false;
};

/// Adds source[t - lag] · matrix to its target's bias, or `initial` while t < lag.
struct Link {
  Layer source, target;
  int lag;
  Slot matrix, initial;
};

struct Shape {
  int size_of(Layer layer) const {
    if (layer == Layer::inputs) return n_inputs;
    return layer == Layer::visible ? n_visible : n_hidden;
  }

  int n_visible = 0, n_hidden = 0, n_inputs = 0;
  bool gaussian = false;  ///< Whether any column is.
  Lags lags;
};

struct Layout {
  /// Refuses bad sizes and lags.
  explicit Layout(const Shape& requested);

  /// Every tensor that the model has.
  std::vector<const Slot*> slots() const;
  Tensors to_tensors(const Eigen::VectorXf& flat) const;
  bool has_link_from(Layer source) const;

  Shape shape;  ///< With its lags sorted.
  Slot weights, visible_bias, hidden_bias, log_variance;
  /// In the order in which every bias sums them: from inputs, visibles, then hiddens, each from
  /// the longest lag down.
  std::vector<Link> links;
  int max_lag = 0;
  Eigen::Index size = 0;
};

/// The sizes and links that the keys of `tensors` describe.
Shape shape_of(const Tensors& tensors);

}  // namespace trbm::core
