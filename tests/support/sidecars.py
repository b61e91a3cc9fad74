"""Small photos with tags, and the two independent readers that judge our sidecars."""

import json
import os
import shutil
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest
from PIL import Image

from tagger.xmp.packet import FLAT, Packet
from tests.support.catalogs import make_catalog, photo
from tests.support.cli import tagger

KEYWORD_FIELDS = (
    "XMP-dc:Subject",
    "XMP-lr:HierarchicalSubject",
    "XMP-digiKam:TagsList",
    "XMP-microsoft:LastKeywordXMP",
)


def library(folder, *entries, path=None):
    """Catalogs the entries, and saves a grey JPEG for each that has no file yet."""
    entries = [photo(it, riding_horse=0.9) if isinstance(it, str) else it for it in entries]
    for entry in entries:
        if not (file := folder / entry.name).exists():
            file.parent.mkdir(parents=True, exist_ok=True)
            Image.new("RGB", (40, 30), "grey").save(file, "JPEG")
    return make_catalog(*entries, folder=folder, path=path)


def export(*arguments):
    result = tagger("export", *arguments)
    assert result.exit_code == 0, result.stderr
    return result


def snapshot(folder):
    return {
        str(path.relative_to(folder)): (path.read_bytes(), path.lstat().st_mtime_ns)
        for path in Path(folder).rglob("*")
        if path.is_file() and not path.name.startswith(".tagger-")
    }


def run_tool(name, *arguments):
    if not shutil.which(name):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return subprocess.run([name, *map(str, arguments)], capture_output=True, check=True).stdout


def exiftool_set(path, *assignments):
    run_tool("exiftool", "-q", "-overwrite_original", *assignments, path)


def exiftool_read(*paths):
    """For each file, its XMP properties and any warning. Keywords are always lists."""
    output = run_tool("exiftool", "-j", "-G1", "-struct", "-n", "-xmp:all", "-warning", *paths)
    found = json.loads(output)
    for properties in found:
        del properties["SourceFile"]
        for name in properties.keys() & KEYWORD_FIELDS:
            value = properties[name]
            properties[name] = [str(it) for it in (value if isinstance(value, list) else [value])]
    return found


def exiv2_read(path):
    """Each property's printed value."""
    properties = defaultdict(str)
    for line in run_tool("exiv2", "-PXkv", path).decode().splitlines():
        if line.startswith("Xmp."):
            name, _, line = line.partition(" ")
        properties[name] += line.strip()
    return dict(properties)


def xmp(body="", attributes=""):
    return f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/"
 xmlns:lr="http://ns.adobe.com/lightroom/1.0/" xmlns:xmp="http://ns.adobe.com/xap/1.0/"
 xmlns:digiKam="http://www.digikam.org/ns/1.0/" xmlns:exif="http://ns.adobe.com/exif/1.0/"
 xmlns:photoshop="http://ns.adobe.com/photoshop/1.0/"
 xmlns:MicrosoftPhoto="http://ns.microsoft.com/photo/1.0/" {attributes}>
{body}
</rdf:Description>
</rdf:RDF>
</x:xmpmeta>
""".encode()


def bag(name, *texts):
    members = "".join(f"<rdf:li>{text}</rdf:li>" for text in texts)
    return f"<{name}><rdf:Bag>{members}</rdf:Bag></{name}>"


def embed(path, packet):
    Image.new("RGB", (40, 30), "grey").save(path, "JPEG", xmp=packet)


def read(path, name=FLAT):
    return Packet(path.read_bytes()).texts(name)


def rewrite(path, old, new):
    assert old.encode() in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))


def sidecars(folder):
    return sorted(path.name for path in folder.iterdir() if path.suffix.lower() == ".xmp")


def reject(action, path):
    assert tagger("reject", action, path).exit_code == 0


def save_described(path, *, with_xmp=True, with_exif=True):
    """A photo with the user's keywords, stars and caption in XMP, and the camera's EXIF."""
    exif = Image.Exif()
    exif[0x010E] = "DIGITAL CAMERA"
    exif.get_ifd(0x8769).update({0x9003: "2020:05:04 18:39:11", 0x9011: "-04:00"})
    packet = xmp(
        bag("dc:subject", "Emma")
        + bag("lr:hierarchicalSubject", "People|Emma")
        + bag("MicrosoftPhoto:LastKeywordXMP", "People/Emma")
        + '<dc:description><rdf:Alt><rdf:li xml:lang="x-default">First ride</rdf:li></rdf:Alt>'
        + "</dc:description>",
        'xmp:Rating="4" photoshop:DateCreated="2020-05-04T18:39:11.644"',
    )
    blocks = ({"xmp": packet} if with_xmp else {}) | ({"exif": exif} if with_exif else {})
    Image.new("RGB", (40, 30), "grey").save(path, "JPEG", **blocks)
