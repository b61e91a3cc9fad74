import json
import platform
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest
import skimage.data
import skimage.io
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import load_file

from tagger.actions.model import load_model
from tagger.base.errors import TaggerError
from tagger.geometry import WHOLE, Box
from tagger.media.opening import read_picture
from tagger.scene import OBJECTS, UPPER_BODY, Object, Scene
from tagger.training.datasets.photo import LabelledPhoto
from tagger.vision.crops import dinov2_inputs
from tagger.vision.embeddings import vectors
from tagger.vision.graphs import siglip
from tagger.vision.graphs.build import picture_graph
from tagger.vision.graphs.builder import Graph, to_int8
from tagger.vision.graphs.dinov2 import dinov2
from tagger.vision.graphs.merging import merge_alike
from tagger.vision.networks import DETECTOR_FILE, FINDER_FILE, RANGES_FILE, Networks
from tagger.vision.objects import choose_objects
from tagger.vision.pipeline import Vision
from tagger.vision.prepare import prepare_networks
from tagger.vision.published import DINOV2, SIGLIP, read_weights
from tagger.vision.session import open_session
from tagger.vision.tiles import analyse_tile, embed
from tagger.vision.views import CROP_PATCH, View, person_view, picture_view
from tests.support.cli import tagger
from tools.datasets import is_held_out, pixels_of
from tools.rebuild.targets import held_objects


@pytest.fixture(scope="module")
def vision():
    return Vision(prepare_networks())


def cosine(one, other):
    return np.dot(one, other) / np.linalg.norm(one) / np.linalg.norm(other)


def cameraman():
    return np.dstack([skimage.data.camera()] * 3)


def test_the_astronaut_has_an_upper_body_with_her_own_left_and_right(vision):
    [person] = vision.analyse(skimage.data.astronaut()).people
    assert person.box.iou(Box(0.04, 0.03, 0.71, 1)) > 0.7
    assert {"head", "left_upper_arm", "right_upper_arm"} <= set(person.parts) <= set(UPPER_BODY)
    assert person.parts["head"].box.iou(Box(0.3, 0.04, 0.57, 0.38)) > 0.5
    left, right = (person.parts[f"{side}_upper_arm"].line for side in ("left", "right"))
    assert right.x1 < 0.35 and left.x1 > 0.5
    assert right.y2 > right.y1


def test_the_cameramans_hands_are_found_at_his_tripod(vision):
    [person] = vision.analyse(cameraman()).people
    assert set(person.parts) == set(UPPER_BODY)
    for side in ("left", "right"):
        _, _, x, y = person.parts[f"{side}_lower_arm"].line
        assert 0.3 < x < 0.65 and 0.3 < y < 0.55


@pytest.mark.parametrize(
    "pixels",
    [
        skimage.data.coffee(),
        skimage.data.chelsea(),
        np.zeros((1, 1, 3), np.uint8),
        np.full((4, 900, 3), 255, np.uint8),
    ],
    ids=["coffee", "cat", "one pixel", "white strip"],
)
def test_nobody_is_found_where_there_is_nobody(vision, pixels):
    scene = vision.analyse(pixels)
    assert scene.people == ()
    assert scene.embedding


@pytest.mark.parametrize("name", ["camera", "instrument"])
def test_cameras_and_instruments_get_their_boxes(vision, data, name):
    """The boxes are model-labelled, and the heads did not learn from these photos."""
    boxed = []
    for stem, [labelled, *_] in held_objects(data).items():
        photo = LabelledPhoto(stem.with_suffix(".webp"))
        if labelled.name == name and is_held_out(photo):
            found = [it for it in vision.analyse(pixels_of(photo)).objects if it.name == name]
            boxed.append(any(it.box.iou(labelled.box) > 0.3 for it in found))
    assert len(boxed) >= 8 and np.mean(boxed) >= 0.6, boxed


def test_one_faint_camera_is_boxed_where_the_picture_is_likely_to_show_one():
    faint = [
        Object("camera", Box(x, 0, x + 0.1, 0.1), score) for x, score in ((0, 0.05), (0.5, 0.1))
    ]
    boxes = [*faint, Object("cup", WHOLE, 0.1)]
    view = SimpleNamespace(
        objects=lambda floors: [it for it in boxes if it.score >= floors[OBJECTS.index(it.name)]]
    )
    assert choose_objects([view], {"camera": 1}) == (faint[1],)
    assert choose_objects([view], {"camera": -5}) == ()


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_photo_on_its_side_is_tagged_and_boxed_where_it_lies(vision, data, turns):
    pixels = np.asarray(read_picture(data / "fullsize/people-nikon-d3s-horse-rider.jpg", 1000))
    lying = vision.analyse(np.ascontiguousarray(np.rot90(pixels, turns)))
    expected = vision.analyse(pixels).turned(turns)
    assert (lying.aspect, lying.turns) == pytest.approx((expected.aspect, expected.turns))
    assert lying.people[0].box.iou(expected.people[0].box) > 0.9
    model = load_model()
    assert model.score(lying)[0, model.manifest.actions.index("riding_horse")] > 0.95


@given(st.lists(st.floats(0, 1), min_size=4, max_size=4), st.integers(0, 3))
def test_a_turned_scene_keeps_its_boxes_on_their_pixels(edges, turns):
    (left, right), (top, bottom) = (sorted(round(it * 9) for it in edges[n::2]) for n in (0, 1))
    pixels = np.zeros((10, 20))
    pixels[top : bottom + 1, 2 * left : 2 * right + 2] = 1
    box = Box(left / 10, top / 10, (right + 1) / 10, (bottom + 1) / 10)
    scene = Scene(2, (), (Object("cup", box, 1),)).turned(turns)
    height, width = (turned := np.rot90(pixels, turns)).shape
    rows, columns = np.nonzero(turned)
    corners = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])
    assert scene.objects[0].box == pytest.approx(tuple(corners / [width, height, width, height]))
    assert scene.aspect == width / height


def test_bystanders_are_judged_but_do_not_share_the_riders_tag(vision, data):
    photo = read_picture(data / "fullsize/people-nikon-d3s-horse-rider.jpg", 1000)
    model, scene = load_model(), vision.analyse(np.asarray(photo))
    scores = model.score(scene)
    rider, *others = scores[:, model.manifest.actions.index("riding_horse")]
    assert rider > 0.95 and others and max(others) < 0.5
    assert all(person.embedding for person in scene.people)
    assert any(person.crop is None for person in scene.people)


@pytest.mark.parametrize(("precision", "least"), [("float", 0.99999), ("int8", 0.985)])
def test_our_graph_of_dinov2_agrees_with_the_published_one(precision, least):
    """The reference is `transformers`' class token for the astronaut at 196 px."""
    reference = json.loads(Path(__file__).with_name("dinov2_reference.json").read_text())
    graph, grids = Graph(load_file(RANGES_FILE) if precision == "int8" else None), ((14, 14),)
    dinov2(graph, read_weights(DINOV2), grids)
    inputs = dinov2_inputs(skimage.data.astronaut(), View(WHOLE, *grids, CROP_PATCH, WHOLE), grids)
    [tokens] = open_session(graph.model().SerializeToString()).run(["tokens"], inputs)
    assert cosine(tokens[0, 0], reference) > least


def test_the_embedding_agrees_with_the_published_siglip(vision, monkeypatch):
    """The reference is `transformers`' embedding of the astronaut. Merging tokens alone takes the
    cosine to 0.986, and int8 moves it by 0.003 either way."""
    reference = json.loads(Path(__file__).with_name("siglip_reference.json").read_text())
    pixels = skimage.data.astronaut()
    assert cosine(vectors([vision.analyse(pixels).embedding])[0], reference) > 0.98

    monkeypatch.setattr(siglip, "MERGES", {})
    weights, graphs = read_weights(SIGLIP, prefix=siglip.PREFIX), (Graph(None), Graph(None))
    picture_graph(graphs[0], weights, load_file(DETECTOR_FILE), load_file(FINDER_FILE))
    siglip.siglip_pooling(graphs[1], weights)
    picture, pooling = (open_session(it.model().SerializeToString()) for it in graphs)
    exact = embed(pooling, analyse_tile(picture, pixels, picture_view()), WHOLE)
    assert cosine(exact, reference) > 0.999


def test_merging_joins_twins_first_and_keeps_the_tokens_total_length():
    tokens = np.random.default_rng(0).normal(size=(20, 16)).astype(np.float32)
    tokens[[3, 7, 9, 15, 6]] = tokens[[0, 0, 12, 2, 0]]
    graph = Graph(None)
    x, sizes = graph.input("x", np.float32, [1, 20, 16]), None
    for name in ("once", "twice"):
        x, sizes, _ = merge_alike(graph, x, graph.op("Squeeze", x, [0]), sizes, 20)
        graph.output(name, x)
    graph.output("sizes", sizes)
    session = open_session(graph.model().SerializeToString())

    [once], [twice], sizes = session.run(None, {"x": tokens[None]})

    assert (len(once), len(twice)) == (16, 13)
    assert np.unique(once.round(4), axis=0) == pytest.approx(np.unique(tokens.round(4), axis=0))
    assert sizes.sum() == 20
    assert sizes @ np.linalg.norm(twice, axis=1) == pytest.approx(
        np.linalg.norm(tokens, axis=1).sum()
    )


def test_everyone_in_a_panorama_is_found(vision):
    astronaut, coffee = skimage.data.astronaut()[:400], skimage.data.coffee()[:, :300]
    people = vision.analyse(np.hstack([astronaut, coffee, astronaut[:, ::-1], coffee])).people
    assert sorted(person.box.centre[0] for person in people) == pytest.approx([0.12, 0.7], abs=0.05)
    assert all("head" in person.parts for person in people)


@pytest.mark.parametrize("content", [b"", b"not a graph"])
def test_a_damaged_graph_is_named_as_the_file_to_delete(tmp_path, content):
    networks = Networks(tmp_path, "cpu")
    networks.picture.write_bytes(content)
    with pytest.raises(TaggerError, match=r"picture\.onnx cannot be loaded.*delete it"):
        Vision(networks)


ON_AN_OLD_CPU = """
import sys
import numpy as np
from tagger.vision import session
assert not np._core._multiarray_umath.__cpu_features__["AVX512F"], "this CPU is not old enough"
inputs = dict(np.load(sys.argv[2]))
np.save(sys.argv[3], session.open_session(sys.argv[1]).run(["tokens"], inputs)[0])
"""


@pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("valgrind"), reason="needs Valgrind on x86"
)
def test_a_cpu_without_vnni_sees_the_same(tmp_path):
    """Valgrind's virtual CPU stops at AVX2."""
    graph = prepare_networks().crop
    view = person_view(1, WHOLE, is_main=True)
    inputs = dinov2_inputs(skimage.data.astronaut(), view) | {"cues": view.cues()}
    np.savez(tmp_path / "in.npz", **inputs)
    script = [sys.executable, "-c", ON_AN_OLD_CPU, graph, tmp_path / "in.npz", tmp_path / "out.npy"]
    subprocess.run(["valgrind", "--tool=none", "-q", *script], check=True)
    [here] = open_session(graph).run(["tokens"], inputs)
    assert np.array_equal(np.load(tmp_path / "out.npy"), here)


@given(st.integers(0, 100))
def test_no_two_neighbouring_weights_can_overflow_16_bits(seed):
    weights = np.random.default_rng(seed).uniform(-1, 1, (8, 64)).astype(np.float32)
    steps, scale = to_int8(weights)
    assert 255 * np.abs(steps.astype(int).reshape(8, 32, 2).sum(axis=2)).max() < 2**15
    assert (np.abs(steps * scale[:, None] - weights) <= 0.501 * scale[:, None]).all()


@pytest.mark.skipif(
    "CUDAExecutionProvider" in onnxruntime.get_available_providers(), reason="CUDA is there"
)
def test_an_absent_accelerator_is_named_with_what_to_install(tmp_path):
    skimage.io.imsave(tmp_path / "astronaut.jpg", skimage.data.astronaut())
    result = tagger("scan", "--device", "cuda", tmp_path)
    assert result.exit_code == 1
    assert "onnxruntime-gpu" in result.stderr
