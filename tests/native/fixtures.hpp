/// Hand-set models and data. The golden files were made from these, so their values must stay.
#pragma once

#include <cstddef>
#include <filesystem>
#include <span>
#include <string>
#include <trbm/trbm.hpp>
#include <vector>

namespace fixtures {

using Table = trbm::Matrix<double>;

/// Binary, with links vv.1, vv.2, vh.1, hh.1, hh.3 and hv.2.
trbm::Parameters binary_layer(std::size_t n_visible, std::size_t n_hidden,
                              trbm::Kind kind = trbm::Kind::trbm);
/// Five columns, of which 1 and 3 are Gaussian, the first of those at 1e9.
trbm::Parameters mixed_layer(std::size_t n_hidden);
/// The same with two known inputs, linked by xv.0 and xh.1.
trbm::Parameters driven_layer(std::size_t n_hidden);
/// A mixed layer of 4 hidden units under a binary RTRBM of 3.
trbm::Model two_layers();

Table binary_frames(std::size_t rows, std::size_t cols);
Table mixed_frames(std::size_t rows);
Table known_inputs(std::size_t rows);

inline std::span<const double> row(const Table& table, std::size_t t) {
  return {table.row(t), table.cols};
}

/// The largest difference; NaN or infinite if an entry is NaN or the sizes differ.
double distance(const std::vector<double>& a, const std::vector<double>& b);
double distance(const std::vector<float>& a, const std::vector<double>& b);

std::string read_bytes(const std::filesystem::path& path);
void write_bytes(const std::filesystem::path& path, const std::string& bytes);

/// An empty folder that lasts until the end of the scope.
struct Folder {
  Folder();
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder();

  std::filesystem::path path;
};

}  // namespace fixtures
