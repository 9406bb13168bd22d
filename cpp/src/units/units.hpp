/// The interface of a kind of column. Given the hidden units, the visible ones are independent.
/// Each is an exponential family whose field (its total input) is f = a_t + h W':
///
///     p(v | f) = base(v) · exp(f · precision · v) / normaliser(f)
///
/// The hidden units read precision · v. A categorical column has several units, which are observed,
/// missing and drawn together. A "place" is a unit's index in the layer. Values are in the model's
/// standardised units unless a comment says otherwise.
#pragma once

#include <Eigen/Core>
#include <cmath>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "model/layout.hpp"
#include "units/kinds.hpp"

namespace trbm::core {

class Labels;

/// The least variance that training gives a real unit, as a share of its column's variance.
constexpr float kLeastVariance = 1e-6F;

/// One of a kind's columns.
struct Member {
  Column column;
  int index, first;  ///< The column's index, and that of its first unit.
  double center, scale;
};

/// A missing entry's results, in the user's units.
struct Posterior {
  double &value, &spread;
};

/// The interval of latent values that an observed entry of a real column stands for, in the model's
/// units.
struct Observation {
  double low, high;      ///< Equal if the value itself was observed.
  double log_slope = 0;  ///< log(d value / d unit), unless log_unit_change() includes it.
  bool is_held = true;   ///< False for a value that the column's kind rules out.
  double period = 0;     ///< Of an angle, in the model's units; otherwise 0.
};

/// Whether entry i is unobserved ("free"). `observed` has NaN there, or is null if no entry is
/// observed.
inline bool is_free(const float* observed, int i) {
  return observed == nullptr || std::isnan(observed[i]);
}

/// The fields of some units in many hidden states: that of `places[u]` in state c is offsets[u] +
/// table[u][c]. They belong to the RBM of rbm/folding.hpp, divided by the temperature.
struct FieldTable {
  std::span<const int> places;
  const double* offsets;
  const float* rounded_offsets;
  ConstRows table;
  float temperature = 1;
};

/// The two phases of contrastive divergence for a batch, with a row per frame: the data, the
/// model's reconstruction, and the visible bias.
struct Contrast {
  ConstRows data, model, bias, loss_weights;
  bool model_is_mean;
};

/// How the free energy changes when one entry of a frame changes, for the pseudo-likelihood.
class EntryMoves {
 public:
  /// For each unit i, the change in the log of the sum over the hiddens when their input alone
  /// moves by shifts[i] · W_i. The shifts are padded.
  virtual const Eigen::ArrayXd& log_ratios(const float* shifts) = 0;
  /// E[h] W'.
  virtual const float* mean_drive() = 0;
  virtual ConstRows weights() const = 0;
  virtual ConstRows hidden_input() const = 0;  ///< One row, with nothing moved.

 protected:
  ~EntryMoves() = default;
};

/// All of a layer's units of one kind. A call takes whole rows, and concerns only their own places.
class Units {
 public:
  Units(const UnitKind& kind, std::vector<int> places, int width);
  virtual ~Units() = default;
  virtual std::unique_ptr<Units> clone() const = 0;

  const UnitKind& kind() const { return *kind_; }
  const std::vector<int>& places() const { return places_; }
  /// Registers one column of this kind. Called for each, before any other method.
  virtual void adopt(const Member& /*member*/) {}
  virtual std::pair<float, float> range(int /*place*/) const {
    return {kind_->lowest, kind_->highest};
  }
  /// The labels of each categorical column.
  virtual std::span<const Labels> labels() const;

  // Operations on blocks of rows. `out` may alias `field`; other kinds' places are copied from it.

  virtual void means(Rows out, ConstRows field) const = 0;
  virtual void variances(Rows out, ConstRows field) const = 0;
  virtual void sample(Rows out, ConstRows field, float temperature, Draw draw) const = 0;
  /// The values that decode to the user's mean, or to the most probable label.
  virtual void typical(Rows out, ConstRows field) const { means(out, field); }

  // One frame with all hidden units off. Both results may omit the same function of the bias.

  /// The unnormalised log-probability of the observed entries.
  virtual double log_weight(const float* observed, const float* bias) const = 0;
  /// The log of the sum of such weights over the free entries.
  virtual double log_normaliser(const float* observed, const float* bias) const = 0;

  // Many hidden states.

  /// Adds the units' log-normalisers in each state, unless the kind has a closed form.
  virtual void add_log_normalisers(const FieldTable& /*fields*/, double* /*per_state*/) const {}
  /// Adds each unit's E[v] and E[v²], over states with these weights.
  virtual void add_moments(const FieldTable& fields, const float* weights, double* first,
                           double* second) const = 0;
  /// Clamps approximate moments to those that the kind can have.
  virtual void reconcile(double& /*mean*/, double& /*variance*/) const {}

  /// The sum over observed entries of log p(entry | the others). `visible` has means for the rest.
  virtual double pseudo_log_likelihood(const float* observed, const float* visible,
                                       const float* bias, EntryMoves& moves) const = 0;

  // For encoded kinds: conversions of whole frames between the user's units and the model's.

  /// Returns a column that cannot hold its value, or -1.
  virtual int encode(const double* /*frame*/, float* /*out*/) const { return -1; }
  /// The user's value of the column whose first unit is at `place`. With `drawn`, the result is a
  /// valid value of the kind and not a mean.
  virtual double decode(int /*place*/, const float* /*frame*/, bool /*drawn*/) const { return 0; }
  /// The log-Jacobian that converts the observed entries' log-density into the user's units.
  virtual double log_unit_change(const float* /*observed*/) const { return 0; }
  /// Approximates typical() from the means and variances.
  virtual void make_typical(float* /*mean*/, const float* /*variance*/) const {}
  /// Writes a missing entry's results from its approximate moments. Call it for the units of a
  /// column in order.
  virtual void write_posterior(int /*place*/, double /*mean*/, double /*variance*/,
                               Posterior /*out*/) const {}

  // For Gaussian-based kinds: conversions between a column's latent value and its observed one.

  virtual Observation observe(int /*place*/, float z) const { return {z, z}; }
  /// The nearest value that the column can hold.
  virtual float censor(int /*place*/, float z) const { return z; }
  /// For an angle, z plus the whole number of turns that brings it nearest to `near`.
  virtual float unwrap(int /*place*/, float z, double /*near*/) const { return z; }
  /// The user's value at the latent value z, for an encoded kind.
  virtual double value_at(int /*place*/, float /*z*/) const { return 0; }

  // The parameters of the base measure: at most one tensor, with a column for each unit of the
  // layer.

  const Slot& slot() const { return slot_; }
  virtual void declare(Layout& /*layout*/) {}
  /// Refuses a caller's values that are finite but unusable.
  virtual void check(ConstRows /*tensor*/) const {}
  /// Updates the precisions, and whatever else is derived, for `count` units from `first`.
  virtual void refresh(ConstRows /*tensor*/, int /*first*/, int /*count*/, float* /*precisions*/) {}
  /// Updates what labels derive from all the parameters.
  virtual void refresh_labels(const Eigen::VectorXf& /*values*/, ConstRows /*weights*/) {}
  /// Adds the base measure's gradient for the units from `first` on, given their weights and the
  /// gradient of those.
  virtual void add_gradient(const Contrast& /*batch*/, int /*first*/, ConstRows /*weights*/,
                            ConstRows /*weight_gradient*/, Rows /*sum*/) const {}
  /// Clamps the parameters after an update. False if they have diverged.
  virtual bool constrain(Rows /*tensor*/, int /*first*/, int /*count*/) const { return true; }
  /// The bias that gives a column of `count` entries their mean, unless a regression finds it.
  virtual float starting_bias(double /*mean*/, double /*count*/) const { return 0; }

 protected:
  /// Padded, with 1 at these units' places; null if there are no others.
  const float* mask() const { return mask_.rows() > 0 ? mask_.all().data : nullptr; }
  std::span<const int> places_within(int first, int count) const;

  Slot slot_;

 private:
  const UnitKind* kind_;
  std::vector<int> places_;
  Buffer mask_;
};

}  // namespace trbm::core
