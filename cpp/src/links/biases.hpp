/// The one way from a past to biases: start_biases, then the links from the inputs, the visibles
/// and the hiddens, in that order. A window and a cursor thus give the same bits.
#pragma once

#include "links/form.hpp"
#include "model/network.hpp"

namespace trbm::core {

class RoundedNetwork;

/// a_t and b_t, a row for each frame.
struct Biases {
  Rows of(Side side) const { return side == Side::visible ? visible : hidden; }

  Rows visible, hidden;
  Rows scratch;  ///< Like `visible`. Only a model with an opening needs it.
};

/// Adds a link's `initial` to the frames that come before its lag.
void add_initial(const Network& network, const Link& link, const Past& past, Rows biases);
/// The static biases, and `initial` for each link that reaches back before the start.
void start_biases(const Network& network, const Past& past, const Biases& out);
/// What one link's matrix adds to its target.
void add_link(const Network& network, const Link& link, const Past& past, Rows biases,
              const RoundedNetwork* rounded = nullptr);
/// Writes the own link's part of a_t for the units that follow their field, and zero for the rest.
/// In a model with an opening, the hiddens read the visibles less this.
void write_baseline(const Network& network, const Past& past, Rows out);
/// Adds the derivatives of a_t and b_t, end to end, by one unit that is `age` frames older.
void add_slopes(const Network& network, std::int64_t time, Side source, int unit, int age,
                Eigen::Ref<Eigen::VectorXd> slopes);
void add_links(const Network& network, Side source, const Past& past, const Biases& out,
               const RoundedNetwork* rounded = nullptr);

}  // namespace trbm::core
