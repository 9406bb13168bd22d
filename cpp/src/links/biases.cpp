#include "links/biases.hpp"

namespace trbm::core {

void add_initial(const Network& network, const Link& link, const Past& past, Rows biases) {
  for (int i = 0; i < biases.rows && link.initial.rows > 0; ++i) {
    if (past.time(i) < link.lag) row_of(biases, i) += row_of(network[link.initial], 0);
  }
}

void start_biases(const Network& network, const Past& past, const Biases& out) {
  const Layout& layout = network.layout();
  bool any_early = false;
  for (int i = 0; i < out.visible.rows; ++i) {
    row_of(out.visible, i) = row_of(network[layout.visible_bias], 0);
    row_of(out.hidden, i) = row_of(network[layout.hidden_bias], 0);
    any_early |= past.time(i) < layout.max_lag;
  }
  if (!any_early) return;
  for (const Link& link : layout.links) add_initial(network, link, past, out.of(link.target));
}

void add_links(const Network& network, Side source, const Past& past, const Biases& out) {
  for (const Link& link : network.layout().links) {
    if (link.source != source) continue;
    link.form->add_to(link, network[link.matrix], past, out.of(link.target));
  }
}

}  // namespace trbm::core
