"""Fetches each model from Hugging Face, and has PyTorch export it with open sizes."""

from pathlib import Path
from typing import Any

import huggingface_hub
import onnx
import timm
import torch
import transformers
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
from torch.export import Dim

from .models import MODELS

BATCH, LENGTH, PAST = Dim("batch"), Dim("length", max=512), Dim("past", max=1024)


def _export(model: Any, inputs: dict[str, tuple[Any, Any]], results: list[str], path: Path) -> None:
    """`inputs` has an example of each, and its open sizes."""
    examples, sizes = zip(*inputs.values(), strict=True)
    exported = torch.onnx.export(
        model.eval(),
        examples,
        input_names=list(inputs),
        output_names=results,
        dynamic_shapes=(sizes,),
        verbose=False,
    )
    exported.save(path, external_data=False)


class _FirstResult(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, *inputs: Any) -> Any:
        results = self.model(*inputs)
        return results if isinstance(results, torch.Tensor) else results[0]


class _WithCache(torch.nn.Module):
    """Takes and gives each layer's keys and values. Only the last token has logits."""

    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, *inputs: Any) -> Any:
        ids, *past = inputs
        cache = transformers.DynamicCache()
        for layer in range(len(past) // 2):
            cache.update(past[2 * layer], past[2 * layer + 1], layer)
        logits = self.model(ids, past_key_values=cache, use_cache=True, logits_to_keep=1).logits
        return logits, *(each for layer in cache.layers for each in (layer.keys, layer.values))


def _export_classifier(model: Any, path: Path) -> None:
    _export(
        _FirstResult(model), {"pixels": (torch.randn(2, 3, 224, 224), {0: BATCH})}, ["logits"], path
    )


def minilm(path: Path) -> None:
    path.symlink_to(huggingface_hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))


def bert(path: Path) -> None:
    model = transformers.AutoModel.from_pretrained("google-bert/bert-base-uncased")
    inputs = {
        name: (torch.ones(2, 9, dtype=torch.int64), {0: BATCH, 1: LENGTH})
        for name in ("input_ids", "attention_mask")
    }
    _export(_FirstResult(model), inputs, ["states"], path)


def resnet18(path: Path) -> None:
    _export_classifier(timm.create_model("resnet18.a1_in1k", pretrained=True), path)


def resnet50(path: Path) -> None:
    _export_classifier(timm.create_model("resnet50.a1_in1k", pretrained=True), path)


def vit(path: Path) -> None:
    name = "google/vit-base-patch16-224"
    _export_classifier(transformers.AutoModelForImageClassification.from_pretrained(name), path)


def mobilenet(path: Path) -> None:
    torch.manual_seed(0)
    model = timm.create_model("mobilenetv2_100")
    # With its first statistics, random weights would let every activation fade to nothing.
    torch.optim.swa_utils.update_bn([torch.randn(4, 3, 224, 224)], model)
    _export_classifier(model, path)


def gpt2(path: Path) -> None:
    model = transformers.AutoModelForCausalLM.from_pretrained("openai-community/gpt2")
    names = [f"{kind}_{i}" for i in range(model.config.n_layer) for kind in ("keys", "values")]
    inputs = {
        "input_ids": (torch.ones(2, 3, dtype=torch.int64), {0: BATCH, 1: LENGTH}),
        **{f"past_{name}": (torch.randn(2, 12, 5, 64), {0: BATCH, 2: PAST}) for name in names},
    }
    _export(_WithCache(model), inputs, ["logits", *names], path)


def gpt2_4bit(path: Path, accuracy_level: int | None = None) -> None:
    """ONNX Runtime's quantiser takes only a MatMul by a constant, so each product becomes one."""
    model = onnx.load(MODELS["gpt2"].fetch())
    constants = {each.name: each for each in model.graph.initializer}
    nodes = []
    for node in model.graph.node:
        if node.op_type == "Gemm":
            product = f"{node.name}_product"
            nodes.append(onnx.helper.make_node("MatMul", node.input[:2], [product], node.name))
            nodes.append(onnx.helper.make_node("Add", [product, node.input[2]], node.output))
        elif node.op_type == "Transpose" and node.input[0] in constants:
            table = onnx.numpy_helper.to_array(constants[node.input[0]])
            model.graph.initializer.append(onnx.numpy_helper.from_array(table.T, node.output[0]))
        else:
            nodes.append(node)
    del model.graph.node[:]
    model.graph.node.extend(nodes)
    quantizer = MatMulNBitsQuantizer(
        model, block_size=32, is_symmetric=True, accuracy_level=accuracy_level
    )
    quantizer.process()
    quantizer.model.save_model_to_file(str(path))


def gpt2_4bit_bytes(path: Path) -> None:
    gpt2_4bit(path, accuracy_level=4)
