/// Whole files, to and from the disk. Failures throw std::filesystem::filesystem_error.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

namespace trbm::core {

std::uintmax_t size_of_file(const std::filesystem::path& path);

/// The first `size` bytes of a file, or all of a shorter one.
std::string read_file(const std::filesystem::path& path, std::uintmax_t size);

/// Whatever happens, even a power cut, `path` holds either its old bytes or all of the new ones.
/// An existing file keeps its permissions, and a symbolic link keeps pointing at it.
void replace_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace trbm::core
