/// A link from each column to itself, which adds Σ_k source[t - k] * matrix[k - 1] entry by entry.
#include <algorithm>
#include <array>

#include "links/form.hpp"

namespace trbm::core {
namespace {

class Own final : public LinkForm {
 public:
  void declare(Link& link, const std::string& name, Layout& layout) const override {
    link.matrix = layout.place({name, link.lag, layout.shape.size_of(link.target)});
  }

  void add_to(const Link& link, ConstRows matrix, const Past& past, Rows biases) const override {
    constexpr int kAtOnce = 16;
    std::array<ConstRows, kAtOnce> lagged;
    for (int first = 0; first < matrix.rows; first += kAtOnce) {
      const int count = std::min(kAtOnce, matrix.rows - first);
      for (int k = 0; k < count; ++k) lagged[k] = past.lagged(link.source, first + k + 1);
      ops().add_weighted_lags(biases, lagged.data(), matrix.slice(first, count));
    }
  }

  void add_gradient(std::span<const Region> regions, bool /*dense*/, const Past& past,
                    ConstRows difference, Rows sum, OuterProducts& /*products*/) const override {
    const auto& [slot, link, target, row, rows, col, cols] = regions.front();
    for (int k = 0; k < rows; ++k) {
      const ConstRows lagged = past.lagged(link->source, row + k + 1);
      ops().add_row_products(sum.row(k), lagged.columns(col, cols), difference);
    }
  }

  void add_slopes(const Link& /*link*/, ConstRows matrix, int unit, int age,
                  Eigen::Ref<Eigen::VectorXd> slopes) const override {
    if (age <= matrix.rows) slopes[unit] += matrix.row(age - 1)[unit];
  }
};

}  // namespace

const LinkForm& own_form() {
  static constexpr Own kForm;
  return kForm;
}

}  // namespace trbm::core
