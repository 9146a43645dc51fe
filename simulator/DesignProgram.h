// A file of `aie.device` designs as a program: each runtime sequence is a function, whose results
// are all its buffers.

#ifndef STEPWELL_SIMULATOR_DESIGNPROGRAM_H
#define STEPWELL_SIMULATOR_DESIGNPROGRAM_H

#include "simulator/Reference.h"

namespace stepwell::sim {

/// Whether this is the text of designs, and not of a program that holds some in its kernels.
bool isDesignText(std::string_view source);

/// As `ReferenceProgram::read`. `options.npu` must be set. `kernels` is the text of the file
/// `kernelsName`, with bodies for outside functions; both may be empty.
std::unique_ptr<ReferenceProgram> readDesigns(std::string_view source, const std::string &name,
                                              std::string_view kernels,
                                              const std::string &kernelsName,
                                              const ReferenceOptions &options,
                                              std::string &diagnostics);

} // namespace stepwell::sim

#endif // STEPWELL_SIMULATOR_DESIGNPROGRAM_H
