#pragma once

#include <vector>

#include "links/form.hpp"
#include "model/network.hpp"
#include "support/rounded_matrix.hpp"

namespace trbm::core {

/// A network's matrices quantised to 16 or 8 bits, for training and for Gibbs chains.
class RoundedNetwork {
 public:
  /// Whether the network is large enough for quantised products to save time.
  static bool pays(const Network& network);

  /// For sampling: quantises only the weights, for this many chains of binary units at a time.
  RoundedNetwork(const Network& network, int chains);
  /// For training: the weights and the links. Call refresh() before use. The flags tell whether
  /// binary columns can hold greyscale values in the data and in the reconstructions. `ones` is the
  /// mean of binary data.
  RoundedNetwork(const Network& network, bool grey_data, bool grey_reconstructions, double ones);

  /// Quantises the parameters again, after they have changed.
  void refresh(Job* job);
  /// Quantises the present weights in 16 bits, for products whose error would persist in the
  /// parameters.
  const RoundedMatrix& refresh_fine_up(Job* job);

  /// The integer form in which a link reads this side of the data. A link that reads quads may
  /// itself be in 16 bits, if 8 would be too noisy.
  Form form_for(Side source) const;
  /// The same for the visibles that are multiplied by the weights.
  Form form_for_data() const { return real_data_ ? of_real_visibles_ : Form::sums; }
  Form form_for_reconstructions() const { return real_model_ ? of_real_visibles_ : Form::sums; }
  double ones() const { return ones_; }
  /// Whether a link is a plain product with rows that may be rounded.
  static bool rounds(const Link& link);

  const RoundedMatrix& down(Form form) const {
    return form == Form::sums ? down_sums_ : down_quads_;
  }
  const RoundedMatrix& up(Form form) const { return form == Form::sums ? up_sums_ : up_.in_use(); }
  const RoundedMatrix& operator[](const Link& link) const {
    return links_[&link - network_->layout().links.data()].in_use();
  }

 private:
  /// A matrix in its fastest form, and in 16 bits for when that is too noisy.
  struct TwoPrecisions {
    const RoundedMatrix& in_use() const { return is_noisy ? fine : fast; }

    RoundedMatrix fast, fine;
    bool is_noisy = false;
  };

  bool precisions_are_reliable() const;
  bool visibles_are_coarse() const;
  void assign(RoundedMatrix& rounded, ConstRows matrix, bool rounds);
  void assign_fine(TwoPrecisions& versions, ConstRows matrix, bool rounds);
  void choose_precision(TwoPrecisions& versions, ConstRows matrix, Side source, Side target,
                        float& nats_left);

  const Network* network_;
  bool real_data_ = false, real_model_ = false;
  Form of_real_visibles_ = Form::pairs;
  double ones_ = 0;
  RoundedMatrix down_sums_, down_quads_, up_sums_;
  TwoPrecisions up_;
  std::vector<TwoPrecisions> links_;
  std::vector<RoundedMatrix*> to_round_;
  Eigen::ArrayXf visible_curvatures_, hidden_curvatures_;
};

}  // namespace trbm::core
