/// Runs every test, or those whose names contain the argument.
#include <iostream>
#include <trbm/trbm.hpp>
#include <utility>
#include <vector>

#include "check.hpp"

namespace {

constexpr int kSkipped = 77;

std::vector<std::pair<std::string_view, void (*)()>>& tests() {
  static std::vector<std::pair<std::string_view, void (*)()>> all;
  return all;
}

struct Failure : std::exception {
  explicit Failure(std::string description) : text(std::move(description)) {}
  const char* what() const noexcept override { return text.c_str(); }
  std::string text;
};

}  // namespace

bool check::add(const char* name, void (*body)()) noexcept {
  tests().emplace_back(name, body);
  return true;
}

void check::that(bool passed, std::string_view what, const char* file, int line) {
  if (!passed) throw Failure(file + (":" + std::to_string(line)) + ": " + std::string(what));
}

void check::mentions(const std::string& message, std::string_view words, const char* file,
                     int line) {
  that(message != "(accepted)" && message.find(words) != std::string::npos,
       "no '" + std::string(words) + "' in: " + message, file, line);
}

int main(int argc, char** argv) {
  try {
    std::cout << "kernels: " << trbm::kernel_set() << '\n';
  } catch (const std::exception& error) {
    std::cout << error.what() << '\n';
    return kSkipped;
  }
  int passed = 0, failed = 0;
  for (const auto& [name, body] : tests()) {
    if (argc > 1 && name.find(argv[1]) == std::string_view::npos) continue;
    try {
      body();
      ++passed;
    } catch (const std::exception& error) {
      std::cout << "FAILED " << name << ": " << error.what() << '\n' << std::flush;
      ++failed;
    }
  }
  std::cout << passed << " passed, " << failed << " failed\n";
  return passed > 0 && failed == 0 ? 0 : 1;
}
