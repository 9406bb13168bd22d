/// Counter-based random numbers. A draw is a hash of a key that identifies its purpose, so it does
/// not depend on which thread makes it, or in what order.
#pragma once

#include <cstdint>
#include <optional>
#include <random>
#include <utility>
#include <vector>

namespace trbm::core {

using Key = std::uint64_t;

/// Derives an independent key for sub-stream `part` of `key`, by the SplitMix64 finaliser.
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

/// A uniform number in [0, 1), from the key's top 53 bits.
constexpr double uniform(Key key) { return static_cast<double>(key >> 11) * 0x1p-53; }

/// The Fisher-Yates shuffle. std::shuffle would give different orders in different standard
/// libraries.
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
