#include "simulator/Gpu/Counters.h"

namespace stepwell::sim {

std::string GpuCounters::toJson() const {
  std::string text;
  for (auto [name, count] : {std::pair("workgroups", workgroups),
                             {"matrix_instructions", matrixInstructions},
                             {"bank_conflicts", bankConflicts},
                             {"global_bytes", globalBytes},
                             {"global_transactions", globalTransactions},
                             {"shared_bytes", sharedBytes},
                             {"shared_bytes_moved", sharedBytesMoved},
                             {"barriers", barriers},
                             {"barrier_phases", barrierPhases}})
    text += (text.empty() ? "{\"" : ", \"") + std::string(name) + "\": " + std::to_string(count);
  return text + "}";
}

} // namespace stepwell::sim
