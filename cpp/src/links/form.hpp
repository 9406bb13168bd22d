/// The interface of a form of link, which turns its parameters and a source's past into a bias.
#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <span>
#include <string>

#include "model/layout.hpp"

namespace trbm::core {

class OuterProducts;

/// The history of some frames, as links read it.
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
  /// Adds the gradient of the matrix to `sum`. `regions` are the same rows and columns of one or
  /// more links, at consecutive falling lags, and OuterProducts::part gives each one's rows of
  /// `sum`. `difference` is the gradient of those columns of the biases. With `dense`, there are
  /// several links, and `products` has the scratch space for add_dense_lags.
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
