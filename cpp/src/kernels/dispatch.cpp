#include <array>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <vector>

#include "kernels/kernels.hpp"
#include "support/require.hpp"
#include "trbm/run.hpp"

#ifdef TRBM_HAS_AVX2
#include <cpuid.h>
#endif

namespace trbm::kernels {

namespace avx512 {
extern const Kernels kTable;
}
namespace avx2 {
extern const Kernels kTable;
}
namespace neon {
extern const Kernels kTable;
}
namespace baseline {
extern const Kernels kTable;
}

namespace {

#ifdef TRBM_HAS_AVX2
bool cpuid_has(unsigned leaf, int output, unsigned bits) {
  std::array<unsigned, 4> out{};
  return __get_cpuid_count(leaf, 0, out.data(), &out[1], &out[2], &out[3]) != 0 &&
         (out[output] & bits) == bits;
}
bool system_saves(unsigned registers) {
  unsigned low = 0, high = 0;
  asm volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return (low & registers) == registers;
}
bool runs_avx2() {  // FMA, POPCNT, OSXSAVE, AVX; BMI1, AVX2, BMI2; the system saves YMM.
  return cpuid_has(1, 2, 0x18801000) && cpuid_has(7, 1, 0x128) && system_saves(0x6);
}
bool runs_avx512() {  // F, DQ, BW, VL; the system saves ZMM.
  return runs_avx2() && cpuid_has(7, 1, 0xc0030000) && system_saves(0xe0);
}
#endif

/// Best first.
std::vector<const Kernels*> runnable_sets() {
  std::vector<const Kernels*> sets;
#ifdef TRBM_HAS_AVX512
  if (runs_avx512()) sets.push_back(&avx512::kTable);
#endif
#ifdef TRBM_HAS_AVX2
  if (runs_avx2()) sets.push_back(&avx2::kTable);
#endif
#ifdef TRBM_HAS_NEON
  sets.push_back(&neon::kTable);
#endif
#ifdef TRBM_HAS_BASELINE
  sets.push_back(&baseline::kTable);
#endif
  return sets;
}

const Kernels& choose() {
  const std::vector<const Kernels*> sets = runnable_sets();
  const char* variable = std::getenv("TRBM_KERNELS");
  const std::string wanted = variable == nullptr ? "" : variable;
  std::string names;
  for (const Kernels* set : sets) {
    if (wanted.empty() || wanted == set->name) return *set;
    names += core::message(names.empty() ? "" : ", ", set->name);
  }
  throw std::invalid_argument(
      core::message("TRBM_KERNELS is '", wanted, "', but this processor runs only: ", names));
}

}  // namespace

const Kernels& active() {
  static const Kernels& chosen = choose();
  return chosen;
}

}  // namespace trbm::kernels

std::string_view trbm::kernel_set() { return kernels::active().name; }
