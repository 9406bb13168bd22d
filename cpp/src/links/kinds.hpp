/// The kinds of link, as a table.
#pragma once

#include <optional>
#include <string>

#include "model/layout.hpp"

namespace trbm::core {

/// Sorts and checks the layout's lags, and gives it their links.
void declare_links(Layout& layout);

/// If `name` is that of a dense link's matrix, adds its lag and returns its source.
std::optional<Side> add_link_named(const std::string& name, Lags& lags);

}  // namespace trbm::core
