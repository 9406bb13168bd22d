#pragma once

#include <cstring>
#include <string>
#include <string_view>
#include <type_traits>

#include "support/require.hpp"

namespace trbm::core {

/// Serialises an object's mutable state to bytes, or restores it. A class lists its members once,
/// in a method `transfer(StateTransfer&)` that serves both directions. No sizes are stored, so the
/// object that reads must have been constructed like the one that wrote.
class StateTransfer {
 public:
  StateTransfer() = default;  ///< Writes.
  explicit StateTransfer(std::string_view saved) : unread_(saved), is_reading_(true) {}

  const std::string& written() const { return written_; }
  void finish() const { require(unread_.empty(), "its state is too long for its model"); }

  template <class... Members>
  void operator()(Members&&... members) {
    (copy(members), ...);
  }

 private:
  template <class T>
  void copy(T& member) {
    if constexpr (requires { member.transfer(*this); }) {
      member.transfer(*this);
    } else if constexpr (requires { member.begin(); }) {
      for (auto& element : member) copy(element);
    } else {
      static_assert(std::is_trivially_copyable_v<T> && !std::is_same_v<T, bool>);
      copy_bytes(&member, sizeof(T));
    }
  }

  void copy_bytes(void* member, std::size_t size) {
    if (!is_reading_) {
      written_.append(static_cast<const char*>(member), size);
      return;
    }
    require(size <= unread_.size(), "its state is too short for its model");
    std::memcpy(member, unread_.data(), size);
    unread_.remove_prefix(size);
  }

  std::string written_;
  std::string_view unread_;
  bool is_reading_ = false;
};

}  // namespace trbm::core
