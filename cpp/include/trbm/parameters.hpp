/// What a model is made of.
#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

namespace trbm {

enum class Unit { binary, gaussian };

/// An RTRBM runs forward as a filtered TRBM does, and learns by back-propagation through time.
enum class Kind { trbm, rtrbm, stack };

/// The lags of each kind of link, named source then target: v(isible), h(idden), known input x.
/// Only links from x may have lag 0.
struct Lags {
  /// `vv`, `vh` and `hh` at lags 1..n: the paper's model.
  static Lags up_to(int n) {
    Lags lags;
    for (int lag = 1; lag <= n; ++lag) lags.vv.push_back(lag);
    lags.vh = lags.hh = lags.vv;
    return lags;
  }

  bool operator==(const Lags&) const = default;

  std::vector<int> vv, vh, hh, hv, xv, xh;
  std::vector<int> own;  ///< From each column to itself: none, or all of 1..n.
};

/// Calls `visit(name, member)` for every kind of link.
template <class Visit>
void for_each_link(const Visit& visit) {
  visit("vv", &Lags::vv);
  visit("vh", &Lags::vh);
  visit("hh", &Lags::hh);
  visit("hv", &Lags::hv);
  visit("xv", &Lags::xv);
  visit("xh", &Lags::xh);
  visit("own", &Lags::own);
}

/// A vector or a row-major matrix.
struct Tensor {
  bool operator==(const Tensor&) const = default;

  std::vector<std::size_t> shape;
  std::vector<float> values;
};

/// Keys: "weights" (visible × hidden), "visible_bias", "hidden_bias", links such as "vv.1"
/// (source × target) with "vv.1.initial" (target; none at lag 0), "own" (lags × visible), and
/// "log_variance" (visible) where a column is Gaussian. docs/model.md describes "opening" and
/// "opening_center".
using Tensors = std::map<std::string, Tensor>;

/// All that defines one layer. Its sizes and links follow from the tensors.
struct Parameters {
  bool operator==(const Parameters&) const = default;

  Kind kind = Kind::trbm;
  Tensors tensors;
  std::vector<Unit> visible;  ///< One per column, or one for all; empty means binary.
  /// A Gaussian column is read as (v - center) / scale. Empty means 0 and 1.
  std::vector<double> center, scale;
  std::vector<double> input_center, input_scale;  ///< The same for known inputs.
  /// 1 for each binary column that is generated as its mean, having been learned so from grey
  /// values, and 0 for the others. Empty means none.
  std::vector<double> grey;
};

}  // namespace trbm
