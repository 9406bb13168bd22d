/// A test runner small enough to cross-compile with nothing installed.
#pragma once

#include <exception>
#include <stdexcept>
#include <string>
#include <string_view>

namespace check {

bool add(const char* name, void (*body)()) noexcept;
/// Ends the test unless `passed`.
void that(bool passed, std::string_view what, const char* file, int line);

/// The message of the Error that `body` throws.
template <class Error, class Body>
std::string message_of(const Body& body) {
  try {
    body();
  } catch (const Error& error) {
    return error.what();
  }
  return "(accepted)";
}

void mentions(const std::string& message, std::string_view words, const char* file, int line);

}  // namespace check

#define TEST(name)                                          \
  static void name();                                       \
  static const bool name##_added = check::add(#name, name); \
  static void name()

#define CHECK(...) check::that((__VA_ARGS__), #__VA_ARGS__, __FILE__, __LINE__)

/// The expression throws an Error whose message has `words` in it.
#define CHECK_THROWS(Error, words, ...)                                                     \
  check::mentions(check::message_of<Error>([&] { static_cast<void>(__VA_ARGS__); }), words, \
                  __FILE__, __LINE__)

#define CHECK_REFUSED(words, ...) CHECK_THROWS(std::invalid_argument, words, __VA_ARGS__)
