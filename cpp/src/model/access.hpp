#pragma once

#include <memory>
#include <vector>

#include "model/network.hpp"
#include "support/require.hpp"
#include "trbm/model.hpp"

namespace trbm::core {

/// The core's way into a public Model.
struct Access {
  static const std::vector<std::shared_ptr<const Network>>& layers(const Model& model) {
    return model.layers_;
  }

  /// The one layer of a model that is no stack. `question` names the caller in the refusal.
  static const Network& only_layer(const Model& model, const char* question) {
    require(model.layers_.size() == 1, question, " is defined for a single layer, not a stack");
    return *model.layers_.front();
  }

  static Model wrap(Network network) {
    Model model;
    model.layers_.push_back(std::make_shared<const Network>(std::move(network)));
    return model;
  }
};

}  // namespace trbm::core
