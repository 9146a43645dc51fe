// The ops of AMD's `aie` and `aiex` dialects, which describe a design for an NPU. The simulator
// gives them their meaning and checks them against the chip, so verifiers check only their form.

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/OpAsmInterface.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"

def Aie_Dialect : Dialect {
  let name = "aie";
  let cppNamespace = "::stepwell::aie";
}

def Aiex_Dialect : Dialect {
  let name = "aiex";
  let cppNamespace = "::stepwell::aie";
}

class Aie_ObjectType<string name, string word> : TypeDef<Aie_Dialect, name> {
  let mnemonic = word;
  let parameters = (ins "::mlir::MemRefType":$object);
  let assemblyFormat = "`<` $object `>`";
}
def Aie_ObjectFifoType : Aie_ObjectType<"ObjectFifo", "objectfifo">;
def Aie_SubviewType : Aie_ObjectType<"Subview", "objectfifosubview">;

// A keyword, which AMD's programs write with and without quotes.
class Aie_Word<list<string> words> : StringBasedAttr<
    Or<!foreach(word, words, CPred<"::llvm::isa<::mlir::StringAttr>($_self) && "
        "::llvm::cast<::mlir::StringAttr>($_self) == \"" # word # "\"">)>,
    !interleave(words, " or ")>;
def Aie_Direction : Aie_Word<["S2MM", "MM2S"]>;
def Aie_Port : Aie_Word<["Produce", "Consume"]>;

class Aie_Op<string mnemonic, list<Trait> traits = []> : Op<Aie_Dialect, mnemonic, traits>;
class Aiex_Op<string mnemonic, list<Trait> traits = []> : Op<Aiex_Dialect, mnemonic, traits>;

// Numbers that were literals in earlier years, and may be values today. `numbers` has them all,
// with `kDynamic` for each that is no constant, and `dynamic` has those. See `getNumbers`.
class Aie_NumbersOp<Dialect dialect, string mnemonic, dag own, code hasRightCount>
    : Op<dialect, mnemonic, [PredOpTrait<"it has the right count of numbers", CPred<
        "[](" # "::llvm::ArrayRef<int64_t> numbers, size_t dynamic) { size_t n = numbers.size(); "
        "return (" # hasRightCount # ") && static_cast<size_t>(::llvm::count(numbers, "
        "::mlir::ShapedType::kDynamic)) == dynamic; }(getNumbers(), getDynamic().size())">>]> {
  let arguments = !con(own, (ins Variadic<AnySignlessInteger>:$dynamic,
                                 DenseI64ArrayAttr:$numbers));
  let hasCustomAssemblyFormat = 1;
}

include "compiler/Dialect/Aie/DesignOps.td"
include "compiler/Dialect/Aie/DmaOps.td"
include "compiler/Dialect/Aie/SequenceOps.td"
