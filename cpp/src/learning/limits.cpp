#include "learning/limits.hpp"

#include <cmath>
#include <string>

#include "support/memory.hpp"
#include "support/require.hpp"

namespace trbm::core {
namespace {

/// The parameters, two moments, the best so far, and the model that is handed out.
constexpr double kCopiesOfParameters = 5;
constexpr double kBuffersPerFrame = 8;

double bytes_to_train(const Shape& shape) {
  return kCopiesOfParameters * sizeof(float) * static_cast<double>(Layout(shape).size);
}

std::string gigabytes(double bytes) { return message(std::round(bytes / 1e8) / 10, " GB"); }

/// Advice for the error message: the requested links, without the largest kinds that do not fit.
std::string links_that_fit(Shape shape, double memory) {
  const bool wide = shape.n_visible >= shape.n_hidden;
  for (auto lags :
       {wide ? &Lags::vv : &Lags::hh, &Lags::hv, &Lags::vh, wide ? &Lags::hh : &Lags::vv}) {
    (shape.lags.*lags).clear();
    if (bytes_to_train(shape) > memory) continue;
    std::string text;
    for (const auto& [name, kept] : {std::pair{"vv", shape.lags.vv},
                                     {"vh", shape.lags.vh},
                                     {"hh", shape.lags.hh},
                                     {"hv", shape.lags.hv}}) {
      for (std::size_t i = 0; i < kept.size(); ++i) {
        if (i == 0) text += message(text.empty() ? "" : ", ", name, "=[");
        text += message(kept[i], i + 1 < kept.size() ? ", " : "]");
      }
    }
    if (!shape.lags.own.empty())
      text += message(text.empty() ? "" : ", ", "own=", shape.lags.own.size());
    return "Lags(" + text + ") would fit";
  }
  return "use fewer hidden units";
}

}  // namespace

void check_model_fits(const Shape& shape) {
  const double memory = usable_memory(), needed = bytes_to_train(shape);
  if (needed <= memory) return;
  throw std::invalid_argument(
      message("a model of ", shape.n_visible, " columns and ", shape.n_hidden,
              " hidden units with these links has ", gigabytes(needed / kCopiesOfParameters),
              " of parameters and needs ", gigabytes(needed), " of memory to train, but there are ",
              gigabytes(memory), "; ", links_that_fit(shape, memory)));
}

void check_batch_fits(const Layout& layout, BatchShape batch) {
  const double width = stride_for(layout.shape.n_visible) + stride_for(layout.shape.n_hidden) +
                       stride_for(layout.shape.n_inputs);
  const double needed =
      sizeof(float) * width * batch.lanes * (kBuffersPerFrame * batch.window + layout.max_lag);
  const double memory = usable_memory();
  require(needed <= memory, "a batch_size of ", batch.lanes, " with a window of ", batch.window,
          " needs ", gigabytes(needed), " of memory, but there are ", gigabytes(memory));
}

}  // namespace trbm::core
