"""The steps that make every file of weights in `models/`, in their order."""

import json
import pickle
import shutil
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Annotated, TypeVar, cast

import cv2
import torch
import typer
from safetensors.numpy import save_file

from tagger.actions import format_1, similarity
from tagger.base.atomic import replacing
from tagger.base.paths import cache_folder
from tagger.training.examples import TrainingOptions, load_examples
from tagger.vision import networks
from tagger.vision.version import VISION_VERSION
from tools.datasets import is_guard, is_held_out, photos_of
from tools.rebuild import finder, heads, linear, words
from tools.rebuild.classifiers import fit_classifiers
from tools.rebuild.faces import fit_faces
from tools.rebuild.targets import held_objects, make_targets
from tools.rebuild.teacher import teach

Result = TypeVar("Result")
Other = TypeVar("Other")


def rebuild(
    data: Annotated[Path, typer.Argument(help="Holds the data sets that the model card lists.")],
    work: Annotated[Path, typer.Argument(help="Keeps the long steps, so that a run can go on.")],
    keep_vision: Annotated[bool, typer.Option(help="Fit only what reads the features.")] = False,
) -> None:
    """Train the detector, the finder, the pose head, the matcher and both action models."""
    _use_one_thread()
    work.mkdir(parents=True, exist_ok=True)

    options = TrainingOptions(report=_report)
    if keep_vision:
        fit_classifiers(data, work, options)
        return
    resuming = True

    def step(name: str, make: Callable[[], Result]) -> Result:
        """Once a step has been run, all after it are run too, since they rest on it."""
        nonlocal resuming
        path = work / f"{name}.pickle"
        resuming = resuming and path.exists()
        _report(f"{name}: kept from an earlier run" if resuming else name)
        if not resuming:
            made = pickle.dumps(make())
            with replacing(path) as scratch:
                scratch.write_bytes(made)
        return cast(Result, pickle.loads(path.read_bytes()))

    sets = {name: photos_of(data, name) for name in ("everyday", "stanford40", "extra", "har")}
    held = held_objects(data)
    # The small photos teach the heads less, so half of them will do.
    boxed = sets["everyday"] + sets["stanford40"] + sets["extra"][::2] + sets["har"][::2]
    boxed += [it for it in sets["extra"][1::2] if it.path.with_suffix("") in held]
    middle = len(boxed) // 2
    first, second = step(
        "teacher",
        lambda: _side_by_side(partial(teach, boxed[:middle]), partial(teach, boxed[middle:])),
    )
    targets = [it for it in make_targets(boxed, first + second, held) if not is_held_out(it[0])]
    (detector, embedded), pose = step(
        "heads",
        lambda: _side_by_side(
            partial(heads.train_detector, targets, work, partial(_report, "detector:")),
            partial(heads.train_pose_head, targets, work, partial(_report, "pose:")),
        ),
    )
    ranges = step("ranges", lambda: heads.measure_ranges(targets, detector, pose))
    save_file(dict(detector), networks.DETECTOR_FILE)
    save_file(dict(pose), networks.POSE_FILE)
    found = step(
        "finder",
        lambda: finder.train_finder(data, detector, ranges, work, partial(_report, "finder:")),
    )
    ranges = finder.with_finders_ranges(data, detector, found, ranges)
    save_file(dict(found), networks.FINDER_FILE)
    save_file(dict(ranges), networks.RANGES_FILE)
    orientation = step("orientation", lambda: linear.fit_orientation(targets, ranges))
    save_file({**orientation, **linear.fit_presence(embedded)}, networks.PROBES_FILE)
    floors = step("floors", lambda: finder.fit_floors(data, detector, found, ranges))
    networks.FLOORS_FILE.write_text(json.dumps(floors, indent=2) + "\n", encoding="utf-8")
    step("caches", _clear_caches)
    step("faces", partial(fit_faces, data))
    step("text-ranges", words.measure_text_ranges)
    step("classifiers", partial(fit_classifiers, data, work, options))
    examples = load_examples([it for it in boxed if not is_guard(it)][::2], options)
    save_file(dict(linear.fit_basis([scene for _, scene in examples])), similarity.BASIS_FILE)
    mapping = step("format-1", lambda: linear.fit_format_1(examples, ranges))
    save_file(dict(mapping), format_1.MAPPING_FILE)


def _use_one_thread() -> None:
    """More would change the rounding, and gain little."""
    torch.set_num_threads(1)
    cv2.setNumThreads(1)


def _side_by_side(one: Callable[[], Result], other: Callable[[], Other]) -> tuple[Result, Other]:
    with ProcessPoolExecutor(2, get_context("spawn"), _use_one_thread) as pool:
        first, second = pool.submit(one), pool.submit(other)
        return first.result(), second.result()


def _clear_caches() -> None:
    """Graphs and features that earlier weights made under the same version's name."""
    for folder in cache_folder().glob(f"networks-{VISION_VERSION}-*"):
        shutil.rmtree(folder)
    shutil.rmtree(cache_folder() / "features" / VISION_VERSION, ignore_errors=True)


def _report(*words: str) -> None:
    typer.echo(" ".join((time.strftime("%T"), *words)), err=True)
