"""`make test-models`: models from Hugging Face, PyTorch's ways in, and the examples."""

import os
import pty
import subprocess
import sys

import numpy as np
import onnxruntime
import pytest

import stepwell
from vulkan_drivers import environment
from zoo.models import MODELS

pytestmark = [pytest.mark.models, pytest.mark.filterwarnings("ignore")]


def run_peer(model, inputs):
    return onnxruntime.InferenceSession(model.fetch()).run(None, inputs)


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_one_module_agrees_at_every_size(model):
    module = stepwell.compile(model.fetch())
    for sizes in model.sizes:
        inputs = model.draw_inputs(sizes)
        results = module(**inputs)
        results = results if isinstance(results, tuple) else [results]
        for got, expected in zip(results, run_peer(model, inputs), strict=True):
            np.testing.assert_allclose(got, expected, 0, model.loosen(1e-3, expected), strict=True)


@pytest.mark.parametrize("name", ["minilm", "resnet18"])
def test_on_vulkan(command, tmp_path, name):
    model = MODELS[name]
    inputs = model.draw_inputs(model.sizes[1])
    np.savez(tmp_path / "inputs.npz", **inputs)
    flags = "--device=vulkan", f"--input=@{tmp_path}/inputs.npz", f"--output=@{tmp_path}/got.npy"
    command("stepwell")("run", model.fetch(), *flags, env=os.environ | environment("lavapipe"))
    np.testing.assert_allclose(np.load(tmp_path / "got.npy"), run_peer(model, inputs)[0], 0, 1e-3)


def test_a_long_compile_shows_progress_on_a_terminal(command, tmp_path):
    ours, theirs = pty.openpty()
    words = "compile", MODELS["gpt2"].fetch(), "-o", tmp_path / "gpt2.swm"
    command("stepwell")(*words, stderr=theirs, env=os.environ | {"TERM": "xterm"})
    shown = os.read(ours, 1 << 16)
    assert b"compiling for 1 s: " in shown
    assert shown.endswith(b"\r\x1b[K")


def test_python_shows_that_progress_too(root):
    ours, theirs = pty.openpty()
    words = sys.executable, "-c", "import stepwell, sys; stepwell.compile(sys.argv[1])"
    env = {"TERM": "xterm", "PYTHONPATH": str(root / "build/python"), "STEPWELL_CACHE_MIB": "0"}
    subprocess.run(
        [*words, MODELS["gpt2"].fetch()], stderr=theirs, env=os.environ | env, check=True
    )
    assert b"compiling for 1 s: " in os.read(ours, 1 << 16)


@pytest.fixture
def torch():
    import torch

    torch.manual_seed(0)
    torch.compiler.reset()
    return torch


@pytest.fixture
def layers(torch):
    nn = torch.nn
    return nn.Sequential(nn.Linear(8, 16), nn.GELU(), nn.LayerNorm(16), nn.Linear(16, 3)).eval()


def test_a_pytorch_module(torch, layers):
    shapes = ({0: torch.export.Dim("rows")},)
    module = stepwell.compile(layers, (torch.randn(2, 8),), dynamic_shapes=shapes)
    x = torch.randn(8, 5, requires_grad=True).T
    np.testing.assert_allclose(module(x), layers(x).detach(), atol=1e-5)


def test_torch_compile(torch, layers):
    from stepwell._pytorch import backend

    def function(x, factor):
        return layers(x) * factor, x.shape[0]

    compiled = torch.compile(function, backend=backend)
    for rows, factor in (2, 3), (5, 3), (7, 4), (2, 3):
        x = torch.randn(rows, 8)
        torch.testing.assert_close(compiled(x, factor), function(x, factor))
        # Weights are arguments, so a change to them shows.
        layers[0].bias.data += 1


def test_torch_compile_refuses_to_lose_a_change(torch):
    from stepwell._pytorch import backend

    with pytest.raises(stepwell.Error, match="for inference"):
        torch.compile(lambda x: x.add_(1) * 2, backend=backend)(torch.randn(3))
    with pytest.raises(stepwell.Error, match="for inference"):
        torch.compile(lambda x: x.add_(0) * 2, backend=backend)(torch.randn(3))


def test_torch_compile_keeps_complex_numbers(torch):
    from stepwell._pytorch import backend

    def function(x):
        spectrum = torch.fft.rfft(x)
        torch._dynamo.graph_break()
        return spectrum, spectrum.abs()

    x = torch.randn(8)
    compiled = torch.compile(function, backend=backend, mode="reduce-overhead")
    torch.testing.assert_close(compiled(x), function(x))


def test_the_wheel_gives_torch_compile_its_backend(root, tmp_path):
    subprocess.run([root / "scripts/make_packages.sh", tmp_path], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--target", tmp_path / "site"]
    subprocess.run([*pip, wheel], check=True)
    code = (
        "import torch; print(torch.compile(torch.cumsum, backend='stepwell')(torch.arange(4), 0))"
    )
    env = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    done = subprocess.run([sys.executable, "-c", code], env=env, stdout=subprocess.PIPE, check=True)
    assert b"tensor([0, 1, 3, 6])" in done.stdout


@pytest.fixture
def example(root):
    def run(name, *arguments):
        env = os.environ | {"PYTHONPATH": str(root / "build/python")}
        words = [sys.executable, root / "examples" / name, *arguments]
        return subprocess.run(words, env=env, stdout=subprocess.PIPE, text=True, check=True).stdout

    return run


def test_the_example_of_sentence_similarity(example):
    sentences = "Stocks fell sharply today.", "A kitten is napping on the rug."
    lines = example("sentence_similarity.py", "The cat sleeps on the mat.", *sentences).splitlines()
    assert [line.split(maxsplit=1)[1] for line in lines] == list(reversed(sentences))


def test_the_example_of_image_classification(example, torch, tmp_path):
    import timm
    from PIL import Image

    pixels = np.random.default_rng(0).integers(0, 256, (9, 12, 3), np.uint8)
    image = Image.fromarray(pixels).resize((400, 300))
    image.save(tmp_path / "image.png")
    model = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    best = model(prepare(image)[None]).argmax().item()
    label = timm.data.ImageNetInfo().index_to_description(best)
    assert example("classify_image.py", tmp_path / "image.png").splitlines()[0].endswith(label)


def test_the_example_of_text_generation(example):
    import transformers

    prompt = "The capital of France is"
    generate = transformers.pipeline("text-generation", "openai-community/gpt2")
    expected = generate(prompt, max_new_tokens=20, do_sample=False)[0]["generated_text"]
    assert example("generate_text.py", MODELS["gpt2"].fetch(), prompt) == expected + "\n"
