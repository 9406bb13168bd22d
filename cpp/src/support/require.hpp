#pragma once

#include <locale>
#include <sstream>
#include <stdexcept>
#include <string>

namespace trbm::core {

template <class... Parts>
std::string message(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  (text << ... << parts);
  return text.str();
}

/// Refuses bad data or arguments. The message is only put together on failure.
template <class... Parts>
void require(bool condition, const Parts&... parts) {
  if (!condition) throw std::invalid_argument(message(parts...));
}

}  // namespace trbm::core
