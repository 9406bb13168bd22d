#include "learning/training_state.hpp"

#include <cmath>
#include <type_traits>

#include "file/checksum.hpp"
#include "learning/update/coordinates.hpp"
#include "support/require.hpp"

namespace trbm::core {
namespace {

/// Changes whenever a run would go on differently; a checkpoint is not a lasting format.
constexpr std::uint64_t kVersion = 4;
constexpr const char* kDamaged = "the checkpoint is damaged";

struct Writer {
  template <class T>
  void value(const T& item) {
    items(&item, 1);
  }
  template <class T>
  void items(const T* first, std::size_t count) {
    static_assert(std::is_trivially_copyable_v<T>);
    if (count > 0) bytes.append(reinterpret_cast<const char*>(first), count * sizeof(T));
  }
  template <class Array>
  void size_of(const Array& array) {
    value(static_cast<std::uint64_t>(array.size()));
  }
  void score(const std::optional<double>& item) { value(item.value_or(std::nan(""))); }

  std::string bytes;
};

struct Reader {
  template <class T>
  void value(T& item) {
    items(&item, 1);
  }
  template <class T>
  void items(T* first, std::size_t count) {
    require(count <= bytes.size() / sizeof(T), kDamaged);
    bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(first), count * sizeof(T)));
  }
  template <class Array>
  void size_of(Array& array) {
    std::uint64_t size = 0;
    value(size);
    require(size <= bytes.size() / sizeof(float), kDamaged);
    array.resize(static_cast<decltype(array.size())>(size));
  }
  void score(std::optional<double>& item) {
    double number = 0;
    value(number);
    if (!std::isnan(number)) item = number;
  }

  std::string_view bytes;
};

/// The one list of fields, for writing and for reading.
template <class Archive, class State, class Vector>
void transfer(Archive& archive, State& state, Vector& parameters) {
  archive.value(state.seed);
  archive.value(state.fingerprint);
  archive.value(state.updates);
  archive.value(state.schedule);
  archive.value(state.optimiser.steps);
  archive.size_of(state.history);
  for (auto& epoch : state.history) {
    archive.value(epoch.epoch);
    archive.value(epoch.updates);
    archive.value(epoch.reconstruction_error);
    archive.score(epoch.validation_score);
  }
  const auto floats = [&](auto& array) {
    archive.size_of(array);
    archive.items(array.data(), array.size());
  };
  floats(parameters);
  floats(state.optimiser.first);
  floats(state.optimiser.second);
  floats(state.optimiser.unit_means);

  floats(state.best);
}

}  // namespace

bool TrainingState::fits(const Network& network) const {
  const auto absent_or_whole = [&](const Eigen::VectorXf& values) {
    return values.size() == 0 || values.size() == network.layout().size;
  };
  const Eigen::Index means = optimiser.unit_means.size();
  return (means == 0 || means == Coordinates::count_means(network.layout().shape)) &&
         absent_or_whole(optimiser.first) && absent_or_whole(optimiser.second) &&
         absent_or_whole(best) && schedule.stride > 0;
}

std::string write_checkpoint(const TrainingState& state, const Eigen::VectorXf& parameters) {
  Writer writer;
  writer.value(kVersion);
  transfer(writer, state, parameters);
  writer.value(crc32(writer.bytes));
  return std::move(writer.bytes);
}

void read_checkpoint(std::string_view bytes, TrainingState& state, Eigen::VectorXf& parameters) {
  std::uint32_t checksum = 0;
  require(bytes.size() > sizeof checksum, kDamaged);
  Reader reader{bytes.substr(0, bytes.size() - sizeof checksum)};
  Reader{bytes.substr(reader.bytes.size())}.value(checksum);
  const bool whole = checksum == crc32(reader.bytes);
  std::uint64_t version = 0;
  reader.value(version);
  require(version == kVersion, "the checkpoint is damaged, or from another version of trbm");
  require(whole, kDamaged);
  transfer(reader, state, parameters);
}

}  // namespace trbm::core
