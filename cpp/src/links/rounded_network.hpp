#pragma once

#include <vector>

#include "links/form.hpp"
#include "model/network.hpp"
#include "support/rounded_matrix.hpp"

namespace trbm::core {

/// A network's matrices in 16 bits, for learning and for Gibbs chains.
class RoundedNetwork {
 public:
  /// Smaller networks spend their time elsewhere.
  static bool pays(const Network& network);

  /// Only the weights, for so many chains of binary units at a time. They are ready at once.
  RoundedNetwork(const Network& network, int chains);
  /// All that learning multiplies. The flags tell whether the data, and the reconstructions, can
  /// hold grey values in binary columns. `ones` is the mean of binary data.
  RoundedNetwork(const Network& network, bool grey_data, bool grey_reconstructions, double ones);

  /// Follows a change of the parameters.
  void refresh(Job* job);
  /// The same for up(Form::pairs) alone.
  void refresh_real_up(Job* job);

  /// The form for rows of the data's past, and for the model's visibles.
  Form form_for(Side source) const;
  Form form_for_reconstructions() const { return real_model_ ? Form::pairs : Form::sums; }
  double ones() const { return ones_; }
  /// Whether a link is a plain product with rows that may be rounded.
  static bool rounds(const Link& link);

  const RoundedMatrix& down(Form form) const {
    return form == Form::sums ? down_sums_ : down_pairs_;
  }
  const RoundedMatrix& up(Form form) const { return form == Form::sums ? up_sums_ : up_pairs_; }
  const RoundedMatrix& operator[](const Link& link) const {
    return links_[&link - network_->layout().links.data()];
  }

 private:
  bool visibles_are_coarse() const;
  void take(RoundedMatrix& rounded, ConstRows matrix, bool rounds);

  const Network* network_;
  bool real_data_ = false, real_model_ = false;
  double ones_ = 0;
  RoundedMatrix down_sums_, down_pairs_, up_sums_, up_pairs_;
  std::vector<RoundedMatrix> links_;
  std::vector<RoundedMatrix*> to_round_;
};

}  // namespace trbm::core
