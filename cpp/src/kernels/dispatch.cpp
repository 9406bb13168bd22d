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
#ifdef TRBM_HAS_AMX
#include <sys/syscall.h>
#include <unistd.h>
#endif

namespace trbm::kernels {

namespace amx {
extern const RoundedKernels kRoundedTable;
}
namespace avx512vnni {
extern const RoundedKernels kRoundedTable;
}
namespace avx512 {
extern const Kernels kTable;
extern const RoundedKernels kRoundedTable;
}  // namespace avx512
namespace avx2vnni {
extern const RoundedKernels kRoundedTable;
}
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
/// Whether all of `bits` are set in register `output` (0 to 3 for EAX to EDX) of a CPUID leaf.
bool cpuid_has(unsigned leaf, int output, unsigned bits, unsigned subleaf = 0) {
  std::array<unsigned, 4> out{};
  return __get_cpuid_count(leaf, subleaf, out.data(), &out[1], &out[2], &out[3]) != 0 &&
         (out[output] & bits) == bits;
}
/// Whether the operating system saves these registers on a context switch, according to XCR0.
bool system_saves(unsigned registers) {
  unsigned low = 0, high = 0;
  asm volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
  return (low & registers) == registers;
}
bool runs_avx2() {  // FMA, POPCNT, OSXSAVE, AVX; BMI1, AVX2, BMI2; the system saves YMM.
  return cpuid_has(1, 2, 0x18801000) && cpuid_has(7, 1, 0x128) && system_saves(0x6);
}
#endif
#ifdef TRBM_HAS_AVX2VNNI
bool runs_avx2vnni() { return runs_avx2() && cpuid_has(7, 0, 0x10, 1); }
#endif
#ifdef TRBM_HAS_AVX512
bool runs_avx512() {  // F, DQ, BW, VL; the system saves ZMM.
  return runs_avx2() && cpuid_has(7, 1, 0xc0030000) && system_saves(0xe0);
}
#endif
#ifdef TRBM_HAS_AVX512VNNI
bool runs_avx512vnni() { return runs_avx512() && cpuid_has(7, 2, 0x800); }
#endif
#ifdef TRBM_HAS_AMX
bool runs_amx() {  // AMX-TILE, AMX-INT8; Linux grants the tile registers only on request.
  constexpr long kRequestPermission = 0x1023, kTileData = 18;
  return runs_avx512vnni() && cpuid_has(7, 3, 0x3000000) && system_saves(0x60000) &&
         syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
}
#endif

struct Set {
  std::string_view name;
  bool (*runs)();
  const Kernels* floats;
  const RoundedKernels* rounded;
};

/// Best first.
constexpr std::array kSets = {
#ifdef TRBM_HAS_AMX
    Set{"amx", runs_amx, &avx512::kTable, &amx::kRoundedTable},
#endif
#ifdef TRBM_HAS_AVX512VNNI
    Set{"avx512", runs_avx512vnni, &avx512::kTable, &avx512vnni::kRoundedTable},
#endif
#ifdef TRBM_HAS_AVX512
    Set{"avx512", runs_avx512, &avx512::kTable, &avx512::kRoundedTable},
#endif
#ifdef TRBM_HAS_AVX2VNNI
    Set{"avx2", runs_avx2vnni, &avx2::kTable, &avx2vnni::kRoundedTable},
#endif
#ifdef TRBM_HAS_AVX2
    Set{"avx2", runs_avx2, &avx2::kTable, &avx2::kRoundedTable},
#endif
#ifdef TRBM_HAS_NEON
    Set{"neon", [] { return true; }, &neon::kTable, &neon::kRoundedTable},
#endif
#ifdef TRBM_HAS_BASELINE
    Set{"baseline", [] { return true; }, &baseline::kTable, &baseline::kRoundedTable},
#endif
};

const Set& choose() {
  const char* variable = std::getenv("TRBM_KERNELS");
  const std::string wanted = variable == nullptr ? "" : variable;
  for (const Set& set : kSets) {
    if ((wanted.empty() || wanted == set.name) && set.runs()) return set;
  }
  std::string names;
  for (const Set& set : kSets) {
    if (names.ends_with(set.name) || !set.runs()) continue;
    names += core::message(names.empty() ? "" : ", ", set.name);
  }
  throw std::invalid_argument(
      core::message("TRBM_KERNELS is '", wanted, "', but this processor runs only: ", names));
}

const Set& chosen() {
  static const Set& set = choose();
  return set;
}

}  // namespace

const Kernels& active() { return *chosen().floats; }

const RoundedKernels& active_rounded() { return *chosen().rounded; }

std::vector<const RoundedKernels*> runnable_rounded() {
  std::vector<const RoundedKernels*> tables;
  for (const Set& set : kSets) {
    if (set.runs()) tables.push_back(set.rounded);
  }
  return tables;
}

}  // namespace trbm::kernels

std::string_view trbm::kernel_set() { return kernels::chosen().name; }
