// What callers see of a function.

def Sw_ValueSignatureAttr : Sw_Attr<"ValueSignature", "value"> {
  let summary = "An argument or a result, as callers see it";
  let description = [{
    `symbols` and `suggestions` have an entry for each dynamic size. Sizes with one symbol must
    agree. A suggestion is the only size that can work, or -1. `size_names` is absent, or has a
    string for each too, which is empty for a size that the program has not named.
  }];
  let parameters = (ins StringRefParameter<>:$name, "::mlir::Type":$type, Sw_Integers:$symbols,
                        Sw_Integers:$suggestions, OptionalParameter<"::mlir::ArrayAttr">:$size_names);
  let genVerifyDecl = 1;
}

def Sw_SignatureAttr : Sw_Attr<"Signature", "signature"> {
  let summary = "An exported function as it was written, whatever later phases make of its type";
  let parameters = (ins StringRefParameter<>:$name,
                        OptionalArrayRefParameter<"ValueSignatureAttr">:$arguments,
                        OptionalArrayRefParameter<"ValueSignatureAttr">:$results);
  let assemblyFormat = "`<` $name `(` (`)`) : ($arguments^ `)`)? (`->` $results^)? `>`";
}
