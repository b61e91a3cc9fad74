"""Makes this folder's library, and has version 0.1.0 write its catalog, sidecars and answers.

    python tests/released/make.py PATH/TO/0.1.0/bin/tagger

The pictures are scikit-image's: the astronaut is in the public domain, the others are CC0.
"""

import json
import lzma
import os
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import av
from PIL import Image, ImageOps
from skimage import data

HERE = Path(__file__).parent
ROOT = "/photos"
FOUND = ("tags", "scores", "people", "objects", "segments")
SIDECAR = """<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/"
 xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Rating="4">
<dc:subject><rdf:Bag><rdf:li>Tripod</rdf:li></rdf:Bag></dc:subject>
</rdf:Description></rdf:RDF></x:xmpmeta>
"""


def make_files(library, examples):
    astronaut, cameraman, cat = (
        ImageOps.contain(Image.fromarray(it()).convert("RGB"), (224, 224))
        for it in (data.astronaut, data.camera, data.chelsea)
    )
    exif = Image.Exif()
    exif[0x010F], exif[0x0110] = "Canon", "Canon EOS R6"
    exif.get_ifd(0x8769)[0x9003] = "2021:06:05 14:30:00"
    exif.get_ifd(0x8825).update({1: "N", 2: (52.0, 30.0, 0.0), 3: "E", 4: (13.0, 15.0, 0.0)})
    cameraman.save(library / "cameraman.jpg", exif=exif)
    (library / "cameraman.jpg.xmp").write_text(SIDECAR)
    astronaut.save(library / "astronaut.jpg")
    cat.save(library / "cat.jpg")
    pair = Image.new("RGB", (448, 224))
    pair.paste(astronaut)
    pair.paste(cameraman, (224, 0))
    pair.save(library / "pair.jpg")
    (library / "damaged.jpg").write_bytes((library / "cat.jpg").read_bytes()[:900])
    with av.open(library / "clip.mp4", "w") as clip:
        stream = clip.add_stream("h264", rate=2, width=224, height=224)
        for frame in [*[av.VideoFrame.from_image(cameraman) for _ in range(8)], None]:
            clip.mux(stream.encode(frame))
    for n in range(5):
        astronaut.crop((4 * n, 0, 208 + 4 * n, 224)).reduce(2).save(examples / f"{n}.jpg")


def dump(catalog, scratch):
    """With `ROOT` for the library, and nothing that tells on which machine it was made."""
    with closing(sqlite3.connect(catalog)) as database:
        library = str(scratch / "library")
        for table, column, old, new in (
            *((it, "path", library, ROOT) for it in ("roots", "folders", "files")),
            ("taught_examples", "name", str(scratch), ""),
        ):
            moved = f"CAST(replace({column}, ?, ?) AS BLOB)"
            database.execute(f"UPDATE {table} SET {column} = {moved}", (old, new))
        database.execute("UPDATE exported SET sidecars = replace(sidecars, ?, ?)", (library, ROOT))
        database.execute("UPDATE folders SET volume = NULL, listing = NULL")
        database.commit()
    shell = subprocess.run(["sqlite3", catalog, ".dump"], check=True, capture_output=True)
    (HERE / "catalog.sql.xz").write_bytes(lzma.compress(shell.stdout))


def record_answers(command, library):
    """What it finds in each file, and what `--like` ranks."""

    def query(*words):
        done = subprocess.run([command, "query", *words], check=True, capture_output=True)
        return done.stdout.decode().splitlines()

    records = {
        Path(it["path"]).name: {key: it[key] for key in FOUND}
        for it in map(json.loads, query("--format", "jsonl"))
    }
    like = {
        name: [Path(it).name for it in query("--like", library / name)]
        for name in ("astronaut.jpg", "cameraman.jpg")
    }
    (HERE / "answers.json").write_text(json.dumps({"records": records, "like": like}) + "\n")


def main(command):
    with TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        library, examples, catalog = scratch / "library", scratch / "examples", scratch / "catalog"
        library.mkdir()
        examples.mkdir()
        make_files(library, examples)
        (scratch / "settings").touch()
        os.environ.update(TAGGER_CATALOG=str(catalog), TAGGER_SETTINGS=str(scratch / "settings"))
        for words in (
            ["scan", library, "--exclude", "Private", "--workers", "1"],
            ["teach", "space_flight", examples],
            ["confirm", "smoking", library / "cat.jpg"],
            ["reject", "photographing", library / "pair.jpg", "--person", "2"],
            ["confirm", "playing_guitar", library / "pair.jpg", "--person", "1"],
            ["export", "xmp"],
        ):
            subprocess.run([command, *words], check=words[0] != "scan", cwd=scratch)
        record_answers(command, library)
        dump(catalog, scratch)
        shutil.copytree(library, HERE / "library", dirs_exist_ok=True)


if __name__ == "__main__":
    main(sys.argv[1])
