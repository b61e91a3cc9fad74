"""Only decodes a folder's JPEGs, at their smallest scale and on all cores: the limit."""

import multiprocessing
import sys
from pathlib import Path

from PIL import Image


def decode(path):
    picture = Image.open(path)
    picture.decodermaxblock = path.stat().st_size
    picture.draft("RGB", (1, 1))
    picture.load()


if __name__ == "__main__":
    with multiprocessing.Pool() as pool:
        pool.map(decode, Path(sys.argv[1]).iterdir(), chunksize=4)
