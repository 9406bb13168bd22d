#include "links/biases.hpp"

#include <algorithm>
#include <array>

#include "links/rounded_network.hpp"

namespace trbm::core {
namespace {

/// Some frames of another past, whose longer lags all read the frame `longest` back.
class PaddedPast final : public Past {
 public:
  PaddedPast(const Past& whole, int first, int count, int longest)
      : whole_(&whole), first_(first), count_(count), longest_(longest) {}

  ConstRows lagged(Side side, int lag) const override {
    return whole_->lagged(side, std::min(lag, longest_)).slice(first_, count_);
  }
  std::int64_t time(int frame) const override { return whole_->time(first_ + frame); }

 private:
  const Past* whole_;
  int first_, count_, longest_;
};

/// How far back a link reads at this time; see opening.hpp.
int reach_at(const Network& network, const Link& link, std::int64_t time) {
  const bool adapts = network.layout().shape.has_opening && link.source == Side::visible;
  return adapts ? static_cast<int>(std::min<std::int64_t>(time, link.lag)) : link.lag;
}

ConstRows matrix_within(const Network& network, const Link& link, int reach) {
  return link.is_own ? network.own_of_order(reach) : network[link.matrix];
}

int place_in(ConstRows rows, const float* row) {
  return static_cast<int>((row - rows.data) / rows.stride);
}

/// One product for frames that reach back to different lags, so that the matrix is read once.
/// The past is a window, whose lags are all rows of one buffer.
void add_within_reach(const Network& network, const Link& link, const Past& past, Rows biases,
                      const RoundedMatrix& matrix) {
  const ConstRows source = past.lagged(link.source, link.lag);
  std::array<int, kernels::kMostRoundedRows> from{}, to{};
  for (int i = 0; i < biases.rows;) {
    int n = 0;
    for (; i < biases.rows && n < kernels::kMostRoundedRows; ++i) {
      const int reach = reach_at(network, link, past.time(i));
      if (reach == 0) continue;
      from[n] = place_in(source, past.lagged(link.source, reach).row(i));
      to[n++] = place_in(biases, biases.row(i));
    }
    const Rows out{biases.data, biases.stride, n, biases.cols, to.data()};
    matrix.multiply(out, out, {source.data, source.stride, n, source.cols, from.data()});
  }
}

void keep_followers(const Network& network, Rows rows) {
  scale_columns(rows, rows, network.columns().followers());
}

}  // namespace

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

void add_link(const Network& network, const Link& link, const Past& past, Rows biases,
              const RoundedNetwork* rounded) {
  const bool reaches_all = reach_at(network, link, 0) == link.lag;
  if (rounded != nullptr && RoundedNetwork::rounds(link)) {
    if (!reaches_all) return add_within_reach(network, link, past, biases, (*rounded)[link]);
    return (*rounded)[link].multiply(biases, biases, past.lagged(link.source, link.lag));
  }
  const auto add_to = [&](int reach, const Past& frames, Rows out) {
    link.form->add_to(
        link, reach == link.lag ? network[link.matrix] : matrix_within(network, link, reach),
        frames, out);
  };
  if (reaches_all) return add_to(link.lag, past, biases);
  for (int first = 0, end = 0; first < biases.rows; first = end) {
    const int reach = reach_at(network, link, past.time(first));
    while (end < biases.rows && reach_at(network, link, past.time(end)) == reach) ++end;
    if (reach == 0) continue;
    add_to(reach, PaddedPast(past, first, end - first, reach), biases.slice(first, end - first));
  }
}

void write_baseline(const Network& network, const Past& past, Rows out) {
  set_zero(out);
  add_link(network, *network.layout().own(), past, out);
  keep_followers(network, out);
}

void add_links(const Network& network, Side source, const Past& past, const Biases& out,
               const RoundedNetwork* rounded) {
  for (const Link& link : network.layout().links) {
    if (link.source != source) continue;
    if (!link.is_own || !network.layout().has_baseline()) {
      add_link(network, link, past, out.of(link.target), rounded);
      continue;
    }
    set_zero(out.scratch);
    add_link(network, link, past, out.scratch);
    add(out.visible, out.visible, out.scratch);
    keep_followers(network, out.scratch);
    scale(out.scratch, -1, out.scratch);
    rounded != nullptr ? rounded->up(Form::quads).multiply(out.hidden, out.hidden, out.scratch)
                       : ops().product(out.hidden, out.hidden, out.scratch, network.up());
  }
}

void add_slopes(const Network& network, std::int64_t time, Side source, int unit, int age,
                Eigen::Ref<Eigen::VectorXd> slopes) {
  auto visible = slopes.head(network.n_visible()), hidden = slopes.tail(network.n_hidden());
  for (const Link& link : network.layout().links) {
    const int reach = reach_at(network, link, time);
    if (link.source != source || age > reach) continue;
    if (!link.is_own) {
      if (age < reach) continue;
      link.form->add_slopes(link, network[link.matrix], unit, link.lag,
                            link.target == Side::visible ? visible : hidden);
      continue;
    }
    const double before = visible[unit];
    link.form->add_slopes(link, matrix_within(network, link, reach), unit, age, visible);
    if (!network.layout().has_baseline()) continue;
    hidden.array() -= (visible[unit] - before) * network.columns().followers().data[unit] *
                      widened(row_of(network.up(), unit));
  }
}

}  // namespace trbm::core
