/// Computes a frame's biases from its past. Callers run start_biases and then add the links from
/// the inputs, the visibles and the hiddens, in that order, so that a Window and a Cursor round
/// identically.
#pragma once

#include "links/form.hpp"
#include "model/network.hpp"

namespace trbm::core {

class RoundedNetwork;

/// a_t and b_t, a row for each frame.
struct Biases {
  Rows of(Side side) const { return side == Side::visible ? visible : hidden; }

  Rows visible, hidden;
};

/// Adds a link's `initial` to the frames that come before its lag.
void add_initial(const Network& network, const Link& link, const Past& past, Rows biases);
/// The static biases, and `initial` for each link that reaches back before the start.
void start_biases(const Network& network, const Past& past, const Biases& out);
/// What one link's matrix adds to its target.
void add_link(const Network& network, const Link& link, const Past& past, Rows biases,
              const RoundedNetwork* rounded = nullptr);
/// Adds the derivatives of a_t and b_t, concatenated, with respect to one unit `age` frames
/// earlier.
void add_slopes(const Network& network, Side source, int unit, int age,
                Eigen::Ref<Eigen::VectorXd> slopes);
/// Adds all links from one side. A link that is part of a tracked column's location adds nothing to
/// that column's bias.
void add_links(const Network& network, Side source, const Past& past, const Biases& out,
               const RoundedNetwork* rounded = nullptr);

}  // namespace trbm::core
