#include <array>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <vector>

#include "kernels/kernels.hpp"
#include "kernels/rounded.hpp"
#include "support/require.hpp"
#include "trbm/run.hpp"

#ifdef TRBM_HAS_AVX2
#include <cpuid.h>
#endif

namespace trbm::kernels {

namespace avx512vnni {
extern const RoundedKernels kRoundedTable;
}
namespace avx512 {
extern const Kernels kTable;
extern const RoundedKernels kRoundedTable;
}  // namespace avx512
namespace avx2 {
extern const Kernels kTable;
extern const RoundedKernels kRoundedTable;
}  // namespace avx2
namespace neon {
extern const Kernels kTable;
extern const RoundedKernels kRoundedTable;
}  // namespace neon
namespace baseline {
extern const Kernels kTable;
extern const RoundedKernels kRoundedTable;
}  // namespace baseline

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
bool runs_avx512vnni() { return runs_avx512() && cpuid_has(7, 2, 0x800); }
#endif

struct Set {
  const Kernels* floats;
  const RoundedKernels* rounded;
};

/// Best first.
std::vector<Set> runnable_sets() {
  std::vector<Set> sets;
#ifdef TRBM_HAS_AVX512
  if (runs_avx512vnni()) sets.push_back({&avx512::kTable, &avx512vnni::kRoundedTable});
  if (runs_avx512()) sets.push_back({&avx512::kTable, &avx512::kRoundedTable});
#endif
#ifdef TRBM_HAS_AVX2
  if (runs_avx2()) sets.push_back({&avx2::kTable, &avx2::kRoundedTable});
#endif
#ifdef TRBM_HAS_NEON
  sets.push_back({&neon::kTable, &neon::kRoundedTable});
#endif
#ifdef TRBM_HAS_BASELINE
  sets.push_back({&baseline::kTable, &baseline::kRoundedTable});
#endif
  return sets;
}

Set choose() {
  const char* variable = std::getenv("TRBM_KERNELS");
  const std::string wanted = variable == nullptr ? "" : variable;
  std::string names;
  for (const Set& set : runnable_sets()) {
    const char* name = set.floats->name;
    if (wanted.empty() || wanted == name) return set;
    if (!names.ends_with(name)) names += core::message(names.empty() ? "" : ", ", name);
  }
  throw std::invalid_argument(
      core::message("TRBM_KERNELS is '", wanted, "', but this processor runs only: ", names));
}

}  // namespace

const Kernels& active() {
  static const Kernels& chosen = *choose().floats;
  return chosen;
}

const RoundedKernels& active_rounded() {
  static const RoundedKernels& chosen = *choose().rounded;
  return chosen;
}

std::vector<const RoundedKernels*> runnable_rounded() {
  std::vector<const RoundedKernels*> tables;
  for (const Set& set : runnable_sets()) tables.push_back(set.rounded);
  return tables;
}

}  // namespace trbm::kernels

std::string_view trbm::kernel_set() { return kernels::active().name; }
