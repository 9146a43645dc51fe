// Where data comes from.

def Sw_ShapedSelfType : AttributeSelfTypeParameter<"", "::mlir::ShapedType">;

// A tensor that is known only once the module is loaded. Its elements cannot be read, so only
// `sw` ops may hold it: upstream's folders would try.
class Sw_LateElementsAttr<string name, string attrMnemonic>
    : Sw_Attr<name, attrMnemonic, [ElementsAttrInterface]> {
  let genVerifyDecl = 1;
}

def Sw_ParameterAttr : Sw_LateElementsAttr<"Parameter", "parameter"> {
  let summary = "The tensor called `key` in the parameter files of `scope`";
  let parameters = (ins Sw_ShapedSelfType:$type, "::mlir::StringAttr":$scope,
                        "::mlir::StringAttr":$key);
  let assemblyFormat = "`<` $scope `,` $key `>`";
}

def Sw_InitializerResultAttr : Sw_LateElementsAttr<"InitializerResult", "initializer_result"> {
  let summary = "Result `index` of `@sw.initializer`, which runs once, before any call";
  let parameters = (ins Sw_ShapedSelfType:$type, "unsigned":$index);
  let assemblyFormat = "`<` $index `>`";
}
