/// Counter-based randomness: a draw depends on what it is for, never on who makes it or when.
#pragma once

#include <cstdint>
#include <optional>
#include <random>
#include <utility>
#include <vector>

namespace trbm::core {

using Key = std::uint64_t;

/// The key of part `part` of whatever `key` stands for, by the SplitMix64 finaliser.
constexpr Key derive(Key key, std::uint64_t part) {
  key += (part + 1) * 0x9e3779b97f4a7c15;
  key = (key ^ (key >> 30)) * 0xbf58476d1ce4e5b9;
  key = (key ^ (key >> 27)) * 0x94d049bb133111eb;
  return key ^ (key >> 31);
}

template <class... Parts>
constexpr Key derive(Key key, std::uint64_t part, std::uint64_t next, Parts... rest) {
  return derive(derive(key, part), next, rest...);
}

/// In [0, 1).
constexpr double uniform(Key key) { return static_cast<double>(key >> 11) * 0x1p-53; }

/// std::shuffle differs between standard libraries.
template <class T>
void shuffle(std::vector<T>& items, Key key) {
  for (std::size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[derive(key, i) % i]);
}

inline Key seed_or_fresh(std::optional<std::uint64_t> seed) {
  if (seed) return *seed;
  std::random_device device;
  return derive(device(), device());
}

}  // namespace trbm::core
