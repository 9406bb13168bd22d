/// The counts and bounded values of a frame in an opening.
///
/// Their bounds and atoms do not move with a stretch, so the RBM cannot stand in for a stretched
/// one. Where `opening` is above zero, such a unit stands alone instead: the RBM sees it as
/// missing, and it has its own kind's distribution, with the field a_t + opening_center and
/// exp(opening[t]) times its standard deviation.
#pragma once

#include <cstdint>
#include <vector>

#include "model/network.hpp"
#include "support/random.hpp"

namespace trbm::core {

class LoneUnits {
 public:
  /// Allocates nothing if there are none.
  LoneUnits(const Network& network, std::int64_t time);

  const std::vector<int>& places() const { return places_; }
  float gain(int place) const { return gains_.all().data[place]; }

  /// What the RBM sees of one frame, or of none. It lasts until the next call.
  ConstRows left_to_rbm(ConstRows frame);
  /// Of those that are observed, in the user's units. Each argument is one row.
  double log_probability(ConstRows frame, ConstRows visible_bias) const;

  // These overwrite only the lone units' places, in a row for each bias.

  void write_moments(ConstRows visible_bias, Rows means, Rows variances) const;
  /// Entries that `frame` has are copied. It is one row, or empty.
  void draw(ConstRows frame, ConstRows visible_bias, const Key* keys, float temperature,
            Rows out) const;

 private:
  Buffer fields(ConstRows visible_bias) const;
  void copy_places(Rows out, ConstRows from) const;

  const Network* network_;
  std::vector<int> places_;
  std::vector<Columns::Group> widened_;
  Buffer gains_, rest_;
};

}  // namespace trbm::core
