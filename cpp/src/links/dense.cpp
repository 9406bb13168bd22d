/// A link that adds source[t - lag] · matrix.
#include <array>

#include "links/form.hpp"
#include "links/outer_products.hpp"

namespace trbm::core {
namespace {

class Dense final : public LinkForm {
 public:
  void declare(Link& link, const std::string& name, Layout& layout) const override {
    const int targets = layout.shape.size_of(link.target);
    link.matrix = layout.place({name, layout.shape.size_of(link.source), targets});
    link.initial = layout.place({name + ".initial", link.lag > 0 ? 1 : 0, targets, true, true});
  }

  void add_to(const Link& link, ConstRows matrix, const Past& past, Rows biases) const override {
    ops().product(biases, biases, past.lagged(link.source, link.lag), matrix);
  }

  void add_gradient(std::span<const Region> regions, bool dense, const Past& past,
                    ConstRows difference, Rows sum, OuterProducts& products) const override {
    std::array<ConstRows, OuterProducts::kMostSources> lagged;
    std::size_t n = 0;
    for (const Region& one : regions) {
      lagged[n++] = past.lagged(one.link->source, one.link->lag).columns(one.row, one.rows);
    }
    const std::span sources(lagged.data(), n);
    dense ? products.add_dense_lags(sum, sources, difference)
          : products.add(sum, sources, difference);
  }

  void add_slopes(const Link& link, ConstRows matrix, int unit, int age,
                  Eigen::Ref<Eigen::VectorXd> slopes) const override {
    if (age == link.lag) slopes.array() += widened(row_of(matrix, unit));
  }
};

}  // namespace

const LinkForm& dense_form() {
  static constexpr Dense kForm;
  return kForm;
}

}  // namespace trbm::core
