/// libFuzzer's entry: any bytes are either refused with std::invalid_argument or a usable model.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <trbm/trbm.hpp>

#include "file/checksum.hpp"

namespace {

void use(const trbm::Model& model) {
  const trbm::Matrix<float> frames(3, model.n_visible()), inputs(3, model.n_inputs());
  trbm::Data data(frames);
  if (inputs.cols > 0) data.inputs = {inputs};
  model.filter(data, {.threads = 1});
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* bytes, std::size_t size) {
  std::string file(bytes, bytes + size);
  trbm::core::seal(file);  // Or hardly any input would get past the checksum.
  std::string saved;
  try {
    const trbm::Model model = trbm::Model::from_bytes(file);
    saved = model.to_bytes();
    use(model);
  } catch (const std::invalid_argument&) {
    if (saved.empty()) return 0;
  }
  if (trbm::Model::from_bytes(saved).to_bytes() != saved) std::abort();
  return 0;
}
