#include "support/threads.hpp"
#include "trbm/threads.hpp"

int trbm::default_threads() { return core::usable_cores(); }
