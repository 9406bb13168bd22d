#include "kernels/rounded/table.hpp"

#define TRBM_QUOTE(name) #name
#define TRBM_NAME_OF(isa) TRBM_QUOTE(isa)

namespace trbm::kernels::TRBM_ISA {

extern const RoundedKernels kRoundedTable;
constinit const RoundedKernels kRoundedTable = rounded::table(TRBM_NAME_OF(TRBM_ISA));

}  // namespace trbm::kernels::TRBM_ISA
