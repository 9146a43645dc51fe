// Reads ONNX models as programs of linalg on tensors.

#ifndef STEPWELL_COMPILER_INPUT_ONNX_ONNX_H
#define STEPWELL_COMPILER_INPUT_ONNX_ONNX_H

#include "compiler/Input/Reader.h"

namespace stepwell::from_onnx {

/// Whether a file starts as every exporter starts a model.
bool looksLikeModel(StringRef bytes);

/// On failure it has emitted an error, and returns null.
OwningOpRef<ModuleOp> importModel(StringRef bytes, StringRef path, const PinnedSizes &pinned,
                                  MLIRContext *context);

/// If `text` is what `iree-import-onnx` writes, lets `context` parse it and returns true.
bool prepareForTorchText(StringRef text, MLIRContext *context);

/// Takes that, parsed. It fails as `importModel` does.
OwningOpRef<ModuleOp> importTorchModule(ModuleOp module, StringRef path);

} // namespace stepwell::from_onnx

#endif // STEPWELL_COMPILER_INPUT_ONNX_ONNX_H
