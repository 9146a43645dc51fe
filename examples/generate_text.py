"""Continues a text with GPT-2. One module takes the prompt and then each new token.

`make test-models` exports the model with its key-value cache, as bench/zoo/exports.py shows.

python generate_text.py build/models/gpt2.onnx "The capital of France is"
"""

import sys

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import stepwell

LAYERS, HEADS, DEPTH = 12, 12, 64

path, prompt = sys.argv[1:]
model = stepwell.compile(path)
tokenizer = Tokenizer.from_file(hf_hub_download("openai-community/gpt2", "tokenizer.json"))

tokens = tokenizer.encode(prompt).ids
cache = [np.empty((1, HEADS, 0, DEPTH), np.float32)] * (2 * LAYERS)
for _ in range(20):
    seen = cache[0].shape[2]
    logits, *cache = model([tokens[seen:]], *cache)
    tokens.append(int(logits[0, -1].argmax()))
print(tokenizer.decode(tokens))
