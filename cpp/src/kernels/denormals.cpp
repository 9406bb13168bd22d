#include "kernels/denormals.hpp"

#if defined(__x86_64__) || defined(_M_X64)
#include <xmmintrin.h>
#endif

namespace trbm::kernels {
namespace {

#if defined(__x86_64__) || defined(_M_X64)
constexpr std::uint64_t kFlushBits = 0x8040;  // Flush-to-zero and denormals-are-zero.
std::uint64_t read_mode() { return _mm_getcsr(); }
void write_mode(std::uint64_t mode) { _mm_setcsr(static_cast<unsigned>(mode)); }
#elif defined(__aarch64__)
constexpr std::uint64_t kFlushBits = 1U << 24U;
std::uint64_t read_mode() {
  std::uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void write_mode(std::uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode)); }
#else
constexpr std::uint64_t kFlushBits = 0;
std::uint64_t read_mode() { return 0; }
void write_mode(std::uint64_t /*mode*/) {}
#endif

}  // namespace

DenormalMode::DenormalMode(bool flush) : saved_(read_mode()) {
  write_mode(flush ? saved_ | kFlushBits : saved_ & ~kFlushBits);
}

DenormalMode::~DenormalMode() { write_mode(saved_); }

}  // namespace trbm::kernels
