"""Ranks sentences by how close their meaning is to the first, with all-MiniLM-L6-v2.

pip install huggingface_hub tokenizers
python sentence_similarity.py "A cat sleeps." "Stocks fell." "A kitten naps."
"""

import sys

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import stepwell

NAME = "Xenova/all-MiniLM-L6-v2"

model = stepwell.compile(hf_hub_download(NAME, "onnx/model.onnx"))
tokenizer = Tokenizer.from_file(hf_hub_download(NAME, "tokenizer.json"))
tokenizer.enable_padding()

sentences = sys.argv[1:]
tokens = tokenizer.encode_batch(sentences)
mask = np.array([each.attention_mask for each in tokens])
states = model(
    input_ids=[each.ids for each in tokens], attention_mask=mask, token_type_ids=0 * mask
)

meanings = (states * mask[:, :, None]).sum(axis=1)
meanings /= np.linalg.norm(meanings, axis=1, keepdims=True)
for similarity, sentence in sorted(
    zip(meanings[1:] @ meanings[0], sentences[1:], strict=True), reverse=True
):
    print(f"{similarity:.2f} {sentence}")
