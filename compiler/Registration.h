// What an MLIR context and a command line need in order to know Stepwell.

#ifndef STEPWELL_COMPILER_REGISTRATION_H
#define STEPWELL_COMPILER_REGISTRATION_H

namespace mlir {
class DialectRegistry;
} // namespace mlir

namespace stepwell {

/// The dialects that programs may use or passes make, with their interfaces.
void registerDialects(mlir::DialectRegistry &registry);

/// Makes every pass of the pipeline nameable, and each phase as `NAME-phase`. Call it once.
void registerPasses();

} // namespace stepwell

#endif // STEPWELL_COMPILER_REGISTRATION_H
