#include "file/checksum.hpp"

#include <array>
#include <cstddef>
#include <cstdint>
#include <iomanip>
#include <optional>

#include "support/require.hpp"

namespace trbm::core {
namespace {

constexpr std::size_t kDigits = kBlankChecksum.size();

/// The tables for slicing-by-8: entry [k][b] is the CRC remainder of byte b followed by k zero
/// bytes.
constexpr auto kRemainders = [] {
  std::array<std::array<std::uint32_t, 256>, 8> tables{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t remainder = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) remainder = (remainder >> 1) ^ (remainder & 1) * 0xedb88320;
      table[byte] = remainder;
    }
  }
  return tables;
}();

}  // namespace

std::uint32_t crc32(std::string_view bytes, std::uint32_t crc) {
  crc = ~crc;
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    const std::uint64_t carried = crc;
    crc = 0;
    for (std::size_t i = 0; i < 8; ++i) {
      crc ^= kRemainders[7 - i][static_cast<std::uint8_t>(bytes[i] ^ (carried >> (8 * i)))];
    }
  }
  for (const char byte : bytes) {
    crc = (crc >> 8) ^ kRemainders[0][static_cast<std::uint8_t>(byte ^ crc)];
  }
  return ~crc;
}

namespace {

std::optional<std::size_t> find_digits(std::string_view file) {
  const std::string opening = message('"', kChecksumKey, "\":\"");
  const std::size_t at = file.find(opening);
  if (at == std::string_view::npos || file.size() - at < opening.size() + kDigits) return {};
  return at + opening.size();
}

std::string digits_for(std::string_view file, std::size_t at) {
  const std::uint32_t crc = crc32(file.substr(at + kDigits), crc32(file.substr(0, at), 0));
  return message(std::hex, std::setfill('0'), std::setw(kDigits), crc);
}

}  // namespace

void seal(std::string& file) {
  if (const auto at = find_digits(file)) file.replace(*at, kDigits, digits_for(file, *at));
}

bool is_sealed(std::string_view file) {
  const auto at = find_digits(file);
  return at && file.substr(*at, kDigits) == digits_for(file, *at);
}

}  // namespace trbm::core
