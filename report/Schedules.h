// A kernel's schedule in words: why it was chosen, and how it cuts the work, level by level.

#ifndef STEPWELL_REPORT_SCHEDULES_H
#define STEPWELL_REPORT_SCHEDULES_H

#include "report/Json.h"

namespace stepwell::report {

struct Level {
  /// What takes a piece of this size.
  std::string name;
  /// `ShapedType::kDynamic` if only a call knows.
  int64_t rows;
  int64_t columns;
  std::string note = {};
};

struct ScheduleAccount {
  std::vector<std::string> reasons;
  /// From the whole result inward.
  std::vector<Level> levels;
};

/// `kernel` is on tensors. `operands` has each argument's type in one dispatch, sizes filled in.
ScheduleAccount accountForSchedule(sw::KernelOp kernel, ArrayRef<Type> operands);

} // namespace stepwell::report

#endif // STEPWELL_REPORT_SCHEDULES_H
