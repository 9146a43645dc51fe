#include "compiler/Codegen/NPU/Emit.h"

#include "compiler/Codegen/NPU/Design.h"
#include "compiler/Dialect/Aie/Aie.h"

#include "llvm/Support/FormatVariadic.h"

namespace stepwell::npu {

static std::string describeArguments(sw::KernelOp kernel) {
  auto notes = kernel->getAttrOfType<ArrayAttr>(sw::kArgumentNotesAttr);
  if (!notes)
    return "";
  std::string comment;
  InFlightDiagnostic remark = emitRemark(kernel.getLoc());
  remark << "the design " << kernel.getName() << " does not take the program's values as they are";
  for (auto [i, note, type] :
       llvm::zip(llvm::seq(notes.size()), notes, kernel.getArgumentTypes())) {
    auto text = dyn_cast<StringAttr>(note);
    std::string line =
        llvm::formatv("argument {0}, a {1}, is {2}", i, type, text ? text.strref() : "?");
    // A function's name may hold anything.
    std::ranges::replace_if(line, [](unsigned char c) { return c < ' '; }, ' ');
    remark.attachNote(UnknownLoc::get(kernel.getContext())) << line;
    comment += "// " + line + "\n";
  }
  return comment;
}

FailureOr<std::string> emitDesigns(ModuleOp variant) {
  SmallVector<sw::DesignOp> designs;
  variant.walk([&](sw::DesignOp design) { designs.push_back(design); });
  if (designs.empty())
    return emitError(UnknownLoc::get(variant.getContext()),
                     "no kernel of this program runs on the array, so there is no design");
  SmallVector<Operation *> devices;
  SmallVector<std::string> comments;
  for (sw::DesignOp design : designs) {
    auto kernel = design->getParentOfType<sw::KernelOp>();
    auto device = cast<aie::DeviceOp>(design.getBody()->front());
    // AMD's tools take a design without a name for the one to build.
    if (designs.size() > 1) {
      device.setLabel(kernel.getName());
      for (auto sequence : device.getOps<aie::RuntimeSequenceOp>())
        sequence.setLabel(kernel.getName());
    }
    devices.push_back(device);
    comments.push_back(describeArguments(kernel));
  }
  return printDesigns(devices, comments);
}

} // namespace stepwell::npu
