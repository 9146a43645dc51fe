"""Says what an image shows, with a ResNet-18 from PyTorch.

pip install 'stepwell[torch]' timm
python classify_image.py cat.jpg
"""

import sys

import numpy as np
import timm
from PIL import Image

import stepwell

network = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
prepare = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
pixels = prepare(Image.open(sys.argv[1]).convert("RGB"))[None]

model = stepwell.compile(network, (pixels,))
odds = np.exp(model(pixels)[0])

labels = timm.data.ImageNetInfo()
for best in np.argsort(-odds)[:5]:
    print(f"{odds[best] / odds.sum():.1%} {labels.index_to_description(best)}")
