#include "file/safetensors.hpp"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <utility>

#include "support/function_ref.hpp"
#include "support/require.hpp"

namespace trbm::core::safetensors {
namespace {

static_assert(std::endian::native == std::endian::little, "model files are little-endian");

constexpr std::size_t kLengthBytes = 8;
constexpr std::size_t kLongestHeader = 100'000'000;  // The layout's own limit.

/// Reads the part of JSON that a header may use.
class Json {
 public:
  explicit Json(std::string_view text) : text_(text) {
    require(std::all_of(text.begin(), text.end(), [](char c) { return c >= ' ' && c <= '~'; }),
            "its header is not plain ASCII");
  }

  /// Calls `read_value` with each key.
  void object(FunctionRef<void(const std::string&)> read_value) {
    list('{', '}', [&] {
      const std::string key = string();
      check(accept(':'));
      read_value(key);
    });
  }

  std::string string() {
    check(accept('"'));
    const std::size_t first = at_;
    while (at_ < text_.size() && text_[at_] != '"') at_ += text_[at_] == '\\' ? 2 : 1;
    check(at_ < text_.size());
    return std::string(text_.substr(first, at_++ - first));
  }

  std::vector<std::size_t> sizes() {
    std::vector<std::size_t> all;
    list('[', ']', [&] {
      skip_spaces();
      const char* const start = text_.data();
      const auto parsed = std::from_chars(start + at_, start + text_.size(), all.emplace_back());
      check(parsed.ec == std::errc());
      at_ = static_cast<std::size_t>(parsed.ptr - start);
    });
    return all;
  }

  void finish() {
    skip_spaces();
    check(at_ == text_.size());
  }

  void check(bool expected) const {
    require(expected, "its header is malformed at byte ", kLengthBytes + at_);
  }

 private:
  void list(char open, char close, FunctionRef<void()> read_item) {
    check(accept(open));
    if (accept(close)) return;
    read_item();
    while (accept(',')) read_item();
    check(accept(close));
  }

  bool accept(char wanted) {
    skip_spaces();
    if (at_ == text_.size() || text_[at_] != wanted) return false;
    ++at_;
    return true;
  }

  void skip_spaces() { at_ = std::min(text_.find_first_not_of(' ', at_), text_.size()); }

  std::string_view text_;
  std::size_t at_ = 0;
};

Entry read_entry(Json& json, std::string_view data) {
  Entry entry;
  std::vector<std::size_t> offsets;
  json.object([&](const std::string& field) {
    if (field == "dtype") {
      entry.dtype = json.string();
    } else {
      json.check(field == "shape" || field == "data_offsets");
      (field == "shape" ? entry.shape : offsets) = json.sizes();
    }
  });
  json.check(offsets.size() == 2 && offsets[0] <= offsets[1]);
  require(offsets[1] <= data.size(), "it is cut short: its tensors need at least ", offsets[1],
          " bytes and it has ", data.size());
  entry.bytes = data.substr(offsets[0], offsets[1] - offsets[0]);
  return entry;
}

/// Checks that the tensors cover the data exactly. Overlapping ones would let a small file cause a
/// huge allocation.
void check_tiling(const Archive& archive, std::string_view data) {
  std::multimap<const char*, std::size_t> spans;
  for (const auto& [name, entry] : archive.entries) {
    if (!entry.bytes.empty()) spans.emplace(entry.bytes.data(), entry.bytes.size());
  }
  for (const auto& [first, size] : spans) {
    require(first == data.data(), "its tensors overlap or leave a gap");
    data.remove_prefix(size);
  }
  require(data.empty(), "it has ", data.size(), " bytes after its last tensor");
}

}  // namespace

std::string write(const Archive& archive) {
  std::string header = R"({"__metadata__":{)";
  for (const auto& [key, value] : archive.metadata) {
    header += message(header.back() == '{' ? "" : ",", '"', key, "\":\"", value, '"');
  }
  header += '}';

  // The widest types go first, which keeps every tensor aligned.
  std::vector<std::string_view> data;
  std::size_t offset = 0;
  for (const char* dtype : {"F64", "F32", "U8"}) {
    for (const auto& [name, entry] : archive.entries) {
      if (entry.dtype != dtype) continue;
      header += message(",\"", name, R"(":{"dtype":")", dtype, R"(","shape":[)");
      for (const std::size_t size : entry.shape) {
        header += message(header.back() == '[' ? "" : ",", size);
      }
      header += message(R"(],"data_offsets":[)", offset, ',', offset + entry.bytes.size(), "]}");
      offset += entry.bytes.size();
      data.push_back(entry.bytes);
    }
  }
  header += '}';
  header.resize((header.size() + 7) / 8 * 8, ' ');
  require(header.size() <= kLongestHeader, "the model has too many columns and links to be saved");

  const std::uint64_t length = header.size();
  std::string file(kLengthBytes, '\0');
  file.reserve(kLengthBytes + header.size() + offset);
  std::memcpy(file.data(), &length, kLengthBytes);
  file += header;
  for (const std::string_view bytes : data) file += bytes;
  return file;
}

std::size_t header_length(std::string_view preamble, std::uintmax_t file_size) {
  require(preamble.size() >= kPreamble, "it has only ", preamble.size(), " bytes");
  std::uint64_t length = 0;
  std::memcpy(&length, preamble.data(), kLengthBytes);
  require(length <= kLongestHeader && preamble[kLengthBytes] == '{',
          "it does not start with a safetensors header");
  require(kLengthBytes + length <= file_size, "it is cut short within its header");
  return static_cast<std::size_t>(length);
}

Archive read(std::string_view file) {
  const std::size_t length = header_length(file, file.size());
  const std::string_view data = file.substr(kLengthBytes + length);
  Json json(file.substr(kLengthBytes, length));
  Archive archive;
  json.object([&](const std::string& name) {
    if (name == "__metadata__") {
      json.object([&](const std::string& key) {
        json.check(archive.metadata.emplace(key, json.string()).second);
      });
    } else {
      json.check(archive.entries.emplace(name, read_entry(json, data)).second);
    }
  });
  json.finish();
  check_tiling(archive, data);
  return archive;
}

}  // namespace trbm::core::safetensors
