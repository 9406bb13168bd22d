/// A model file carries the CRC-32 of all its other bytes, as eight hexadecimal digits.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace trbm::core {

constexpr std::string_view kChecksumKey = "crc32";
constexpr std::string_view kBlankChecksum = "00000000";

/// Continues `crc` as zlib's crc32 does.
std::uint32_t crc32(std::string_view bytes, std::uint32_t crc = 0);

/// Fills in the checksum, if `file` has a place for one.
void seal(std::string& file);
bool is_sealed(std::string_view file);

}  // namespace trbm::core
