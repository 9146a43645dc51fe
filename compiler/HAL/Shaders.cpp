#include "compiler/HAL/Shaders.h"

#include "compiler/Codegen/Vulkan/Shader.h"
#include "compiler/Target/GpuChip.h"
#include "runtime/Abi.h"

#include "llvm/IR/Constants.h"
#include "llvm/IR/Module.h"

namespace stepwell {

SmallVector<Operation *> getShaders(ModuleOp variant) {
  return llvm::filter_to_vector(llvm::make_pointer_range(variant.getOps()), getShaderInfo);
}

std::vector<std::string> listNeeds(ModuleOp variant) {
  if (!isGpu(getTarget(variant))) {
    SmallVector<StringRef> features = getFeatures(getTarget(variant));
    return {features.begin(), features.end()};
  }
  GpuFeatures needs;
  for (Operation *shader : getShaders(variant))
    addNeeds(getShaderInfo(shader).getNeeds(), needs);
  return spellFeatures(needs);
}

LogicalResult embedShaders(ModuleOp variant, llvm::Module &module) {
  using llvm::Constant;
  llvm::LLVMContext &context = module.getContext();
  auto *pointer = llvm::PointerType::getUnqual(context);
  auto *i64 = llvm::Type::getInt64Ty(context);
  auto define = [&](Constant *value, StringRef name = "") {
    auto *global = new llvm::GlobalVariable(module, value->getType(), /*isConstant=*/true,
                                            name.empty() ? llvm::GlobalValue::PrivateLinkage
                                                         : llvm::GlobalValue::ExternalLinkage,
                                            value, name);
    global->setAlignment(llvm::Align(8));
    return global;
  };
  auto text = [&](StringRef bytes) -> Constant * {
    return define(llvm::ConstantDataArray::getString(context, bytes));
  };
  auto number = [&](int64_t value) { return llvm::ConstantInt::get(i64, value); };
  auto list = [](llvm::Type *type, SmallVector<Constant *> entries) {
    entries.push_back(Constant::getNullValue(type));
    return llvm::ConstantArray::get(llvm::ArrayType::get(type, entries.size()), entries);
  };

  auto *type = llvm::StructType::get(context, {pointer, pointer, i64, i64, i64, i64, i64, pointer});
  static_assert(sizeof(abi::Shader) == 64);
  SmallVector<Constant *> entries;
  for (Operation *shader : getShaders(variant)) {
    FailureOr<std::string> code = serializeShaders(shader);
    if (failed(code))
      return failure();
    sw::ShaderAttr info = getShaderInfo(shader);
    auto messages = llvm::map_to_vector(info.getMessages().getAsValueRange<StringAttr>(), text);
    entries.push_back(llvm::ConstantStruct::get(
        type, {text(info.getName()), text(*code), number(std::ssize(*code)),
               number(info.getBuffers()), number(info.getSlots()), number(info.getHasRecord()),
               number(info.getWords()), define(list(pointer, messages))}));
  }
  define(list(type, entries), abi::kShadersSymbol);
  return success();
}

} // namespace stepwell
