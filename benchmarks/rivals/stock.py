"""What one would write first: DETR and DINOv2-S through `transformers`, with its defaults.

Prints the seconds spent on the photos, without start-up.
"""

import sys
import time

import torch
from PIL import Image, ImageOps
from transformers import AutoImageProcessor, AutoModel, DetrForObjectDetection

DETR, DINOV2 = "facebook/detr-resnet-50", "facebook/dinov2-small"
PERSON = 1

for_detector, detector = (
    it.from_pretrained(DETR) for it in (AutoImageProcessor, DetrForObjectDetection)
)
for_embedder, embedder = (it.from_pretrained(DINOV2) for it in (AutoImageProcessor, AutoModel))

started = time.perf_counter()
with torch.inference_mode():
    for path in sys.argv[1:]:
        picture = ImageOps.exif_transpose(Image.open(path)).convert("RGB")
        outputs = detector(**for_detector(picture, return_tensors="pt"))
        [found] = for_detector.post_process_object_detection(outputs, 0.7, [picture.size[::-1]])
        people = found["boxes"][found["labels"] == PERSON].tolist()
        people.sort(key=lambda box: (box[0] - box[2]) * (box[3] - box[1]))
        views = [picture, *(picture.crop(box) for box in people[:3])]
        embedder(**for_embedder(views, return_tensors="pt"))
print(time.perf_counter() - started)
