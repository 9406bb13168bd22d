#pragma once

#include <Eigen/Core>
#include <cstdint>

#include "model/buffer.hpp"
#include "model/columns.hpp"
#include "model/layout.hpp"

namespace trbm::core {

/// One layer of a model: an RBM and its links, in standardised units.
class Network {
 public:
  /// All parameters zero.
  Network(Kind kind, Layout layout, Columns visible, Columns inputs);
  /// Refuses parameters that are incomplete, misshapen or not finite.
  static Network from_parameters(const Parameters& parameters);
  Parameters to_parameters() const;

  Kind kind() const { return kind_; }
  const Layout& layout() const { return layout_; }
  int n_visible() const { return layout_.shape.n_visible; }
  int n_hidden() const { return layout_.shape.n_hidden; }
  int n_inputs() const { return layout_.shape.n_inputs; }
  const Columns& visible_columns() const { return visible_; }
  const Columns& input_columns() const { return inputs_; }

  ConstRows operator[](const Slot& slot) const { return slot.in(values_); }
  const Eigen::VectorXf& values() const { return values_; }
  /// Whoever changes the weights or variances calls refresh().
  Eigen::VectorXf& values() { return values_; }
  /// Updates what is derived from some visible units' weights and variances; see View::columns.
  void refresh(int first, int count);
  void refresh() { refresh(0, n_visible()); }

  /// W / s, visible × hidden: a hidden unit's input is b_t + v · up.
  ConstRows up() const { return layout_.shape.gaussian ? up_.all() : (*this)[layout_.weights]; }
  /// W', hidden × visible: a visible unit's input is a_t + h · down.
  ConstRows down() const { return down_.all(); }
  /// One row: 1 / s for a Gaussian column, 1 for a binary one.
  ConstRows precision() const { return precision_.all(); }
  kernels::Units units() const {
    return {layout_.shape.gaussian ? stddev_.all().data : nullptr, visible_.any_binary()};
  }

  /// Frame `time`'s biases before its links' products: the static biases, and `initial` for each
  /// link that reaches back before the start.
  void start_biases(std::int64_t time, float* visible_bias, float* hidden_bias) const;

 private:
  Kind kind_;
  Layout layout_;
  Columns visible_, inputs_;
  Eigen::VectorXf values_;
  Buffer up_, down_, precision_, stddev_;
};

}  // namespace trbm::core
