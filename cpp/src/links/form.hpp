/// What a form of link must answer: how its parameters turn a source's past into a bias.
#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <span>
#include <string>

#include "model/layout.hpp"

namespace trbm::core {

class OuterProducts;

/// What lies before some frames.
class Past {
 public:
  /// A row for each frame: the side's values `lag` frames earlier, or zero before the start.
  virtual ConstRows lagged(Side side, int lag) const = 0;
  /// A frame's place in its sequence.
  virtual std::int64_t time(int frame) const = 0;

 protected:
  ~Past() = default;
};

class LinkForm {
 public:
  /// Places the link's tensors.
  virtual void declare(Link& link, const std::string& name, Layout& layout) const = 0;
  virtual void add_to(const Link& link, ConstRows matrix, const Past& past, Rows biases) const = 0;
  /// `regions` are the same rows and columns of one or more links, at lags that fall by one, and
  /// OuterProducts::part tells which rows of `sum` are whose. `difference` is the gradient of those
  /// columns of the biases. `dense` promises several links, and room to share their products.
  virtual void add_gradient(std::span<const Region> regions, bool dense, const Past& past,
                            ConstRows difference, Rows sum, OuterProducts& products) const = 0;
  /// Adds the derivatives of the biases by one unit of the source, `age` frames earlier.
  virtual void add_slopes(const Link& link, ConstRows matrix, int unit, int age,
                          Eigen::Ref<Eigen::VectorXd> slopes) const = 0;

 protected:
  ~LinkForm() = default;
};

const LinkForm& dense_form();
const LinkForm& own_form();

}  // namespace trbm::core
