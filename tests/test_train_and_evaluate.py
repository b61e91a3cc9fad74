import errno
import json
import shutil
import subprocess
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
from PIL import Image, ImageOps
from skimage import data as samples

from tagger.actions.features import BLOCKS, SIZE
from tagger.actions.manifest import read_manifest
from tagger.actions.model import load_model
from tagger.catalog.database import open_catalog
from tagger.training.cache import analyse_photos
from tagger.training.corrections import fit_corrections
from tagger.training.datasets.photo import LabelledPhoto
from tagger.training.datasets.read import read_dataset
from tagger.training.evaluate import cross_validate, evaluate
from tagger.training.examples import TrainingOptions, verdict_examples
from tagger.training.fit import fit_model
from tagger.training.fitting.encoder import fit_encoder
from tagger.training.fitting.recipe import Recipe
from tagger.training.report import prepare_report
from tagger.training.results import summarise
from tests.support.cli import found, json_records, tagger


@pytest.fixture(scope="module", autouse=True)
def features(tmp_path_factory):
    """The networks stay where they are cached. The features go to a scratch folder."""
    folder = tmp_path_factory.mktemp("cache")
    with mock.patch("tagger.training.cache.cache_folder", return_value=folder):
        yield folder


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    """Two made-up actions: crops of the astronaut, and crops of the man with the camera."""
    root = tmp_path_factory.mktemp("labelled")
    for action, pixels in (("Floating", samples.astronaut()), ("filming", samples.camera())):
        for number in range(7):
            folder = root / ("train" if number < 5 else "test") / action
            folder.mkdir(parents=True, exist_ok=True)
            crop = ImageOps.crop(Image.fromarray(pixels), (0, 0, 12 * number, 9 * number))
            crop.save(folder / f"{action}{number}.jpg")
    return root


@pytest.fixture(scope="module")
def model(labelled, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    result = tagger("train", labelled, "--out", folder)
    assert result.exit_code == 0, result.stderr
    return folder


def figures(*arguments):
    result = tagger("evaluate", *arguments, "--format", "json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def test_a_trained_model_tags_new_photos_in_a_scan(labelled, model):
    assert tagger("scan", labelled / "test", "--model", model, "--workers", 1).exit_code == 0
    assert sorted(found("--action", "floating")) == ["Floating5.jpg", "Floating6.jpg"]


def test_a_model_of_two_kinds_of_photo_tags_nothing_that_is_unlike_both(data, tmp_path):
    for sport in ("lacrosse", "field_hockey"):
        (folder := tmp_path / "sports" / sport).mkdir(parents=True)
        for path in sorted(data.glob(f"extra/none/{sport}_*"))[:10]:
            shutil.copy(path, folder)
    assert tagger("train", tmp_path / "sports", "--out", tmp_path / "model").exit_code == 0
    players = sorted(data.glob("extra/none/lacrosse_*"))[10:16]
    others = sorted(data.glob("groups/*.avif"))[:12]
    photos = [LabelledPhoto(it) for it in players + others]
    tags = [it.tags for it in evaluate(load_model(tmp_path / "model"), photos, TrainingOptions())]
    assert tags[: len(players)].count({"lacrosse"}) >= 4
    assert not any(tags[len(players) :])


def test_evaluate_measures_the_test_split_alone(labelled, model):
    measured = figures(labelled, "--model", model)
    assert (measured["photos"], measured["map"]["value"]) == (4, 1)
    assert measured["actions"]["filming"]["photos"] == 2
    assert "mAP        100.0 (100.0-100.0)" in tagger("evaluate", labelled, "--model", model).lines


def test_training_again_analyses_nothing_and_the_seed_decides_the_model(labelled, model, tmp_path):
    copy = shutil.copytree(labelled, tmp_path / "copy")
    again = tagger("train", copy, "--out", tmp_path / "again")
    assert "Analysing" not in again.stderr
    assert read_manifest(tmp_path / "again").version == read_manifest(model).version
    tagger("train", copy, "--out", tmp_path / "again", "--seed", 1)
    assert read_manifest(tmp_path / "again").version != read_manifest(model).version


def edited(model, folder, **fields):
    path = shutil.copytree(model, folder) / "model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))
    return folder


def test_a_model_trained_on_earlier_vision_still_works_and_says_so(labelled, model, tmp_path):
    earlier = edited(model, tmp_path / "earlier", vision="0")
    scanned = tagger("scan", labelled / "test/Floating", "--model", earlier, "--workers", 1)
    assert len(found("--action", "floating")) == 2
    assert "until you train it again" in scanned.stderr
    assert "until you train it again" in tagger("evaluate", labelled, "--model", earlier).stderr
    assert "until you train it again" not in tagger("evaluate", labelled, "--model", model).stderr


def test_a_model_with_an_action_cut_out_by_hand_is_refused(labelled, model, tmp_path):
    cut = edited(model, tmp_path / "cut", thresholds={"floating": 0.5})
    result = tagger("evaluate", labelled, "--model", cut)
    assert result.exit_code == 1
    assert "for 2 actions, but model.json names 1" in result.stderr


def test_a_save_that_fails_leaves_the_earlier_model_whole(model, tmp_path, monkeypatch):
    folder = shutil.copytree(model, tmp_path / "model")
    write_bytes, written = Path.write_bytes, []

    def fill_the_disk_with_one_file(path, content):
        if written:
            raise OSError(errno.ENOSPC, "No space left on device")
        written.append(write_bytes(path, content))

    monkeypatch.setattr(Path, "write_bytes", fill_the_disk_with_one_file)
    with pytest.raises(OSError):
        load_model("paper").save(folder)
    for name in ("model.json", "weights.safetensors"):
        assert (folder / name).read_bytes() == (model / name).read_bytes()


@pytest.mark.filterwarnings("error")
def test_a_few_people_in_the_background_with_no_objects_can_be_learnt_from():
    random = np.random.default_rng(0)
    features = np.zeros((4, SIZE), np.float32)
    features[:, BLOCKS["picture"]] = random.normal(size=(4, 768))
    assert np.isfinite(fit_encoder(features, Recipe(), random).encode(features)).all()


def test_a_damaged_cache_entry_is_made_again(labelled, features):
    paths = [labelled / "test/filming/filming5.jpg"]
    before = set(features.rglob("*"))
    scenes = analyse_photos(paths, "mirrored")
    (entry,) = (path for path in set(features.rglob("*")) - before if path.is_file())
    entry.write_bytes(b"")
    assert analyse_photos(paths, "mirrored") == scenes


def test_a_bad_photo_is_named_and_the_rest_are_measured(labelled, model, tmp_path):
    copy = shutil.copytree(labelled / "test", tmp_path / "copy")
    (copy / "filming/[red].jpg").write_text("not a photo")
    result = tagger("evaluate", copy, "--model", model)
    assert result.exit_code == 0
    assert f"Left out {copy}/filming/[red].jpg: " in result.stderr
    assert "4 photos" in result.stdout


def test_the_report_shows_mistakes_and_scans_pass_it_by(labelled, model, tmp_path):
    copy = shutil.copytree(labelled / "test", tmp_path / "copy")
    wrong = (copy / "filming/filming5.jpg").rename(copy / "Floating/$\\x$ 写真.jpg")
    report = tmp_path / "report"
    measured = figures(copy, "--model", model, "--report", report)
    assert (measured["precision"]["value"], measured["recall"]["value"]) == (0.75, 0.75)
    mistakes = map(json.loads, (report / "mistakes.jsonl").read_text().splitlines())
    assert [(it["path"], it["mistake"], it["action"]) for it in mistakes] == [
        (str(wrong), "false", "filming"),
        (str(wrong), "missed", "floating"),
    ]
    for name in ("confusion", "precision-recall", "mistakes"):
        assert len(Image.open(report / f"{name}.png").convert("L").getcolors()) > 10
    wrong.rename(report / "put here later.jpg")
    assert tagger("scan", tmp_path, "--workers", 1).exit_code == 0
    assert len(found()) == 4
    prepare_report(report)  # An earlier report may be replaced.


def test_no_fold_trains_on_a_photo_that_it_is_measured_on(labelled, tmp_path):
    photos = read_dataset(labelled / "train")
    copies = read_dataset(shutil.copytree(labelled / "train", tmp_path / "copies"))
    seen = []

    def fit(examples):
        seen.append({photo.path.name for photo, _ in examples})
        return fit_model(examples)

    results = cross_validate(photos, 2, "default", TrainingOptions(), copies, fit)
    assert [result.photo for result in results] == photos
    assert seen[0].isdisjoint(seen[1])
    assert len(seen[0]) == len(seen[1]) == 5


def test_folds_retrain_and_leave_the_test_split_alone(labelled):
    measured = figures(labelled, "--folds", 2)
    assert (measured["photos"], measured["folds"], measured["map"]["value"]) == (10, 2, 1)


def test_verdicts_train_a_model_without_the_photos(labelled, tmp_path):
    library = shutil.copytree(labelled / "train", tmp_path / "library")
    tagger("scan", library, "--workers", 1)
    astronauts, cameramen = (list((library / it).iterdir()) for it in ("Floating", "filming"))
    assert tagger("confirm", "waving", *astronauts).exit_code == 0
    assert tagger("reject", "waving", *cameramen, "--person", 1).exit_code == 0
    shutil.rmtree(library)
    with open_catalog() as catalog:
        examples = verdict_examples(catalog, TrainingOptions())
    assert {(photo.shows("waving"), photo.shows("running")) for photo, _ in examples} == {
        (True, None),
        (False, None),
    }
    assert tagger("train", "--verdicts", "--out", tmp_path / "model").exit_code == 0
    tagger("scan", labelled / "test", "--model", tmp_path / "model", "--workers", 1)
    tagged = found("--action", "waving", "--in", labelled)
    assert sorted(tagged) == ["Floating5.jpg", "Floating6.jpg"]


def test_corrections_keep_every_shipped_action_and_leave_unlike_photos_alone(data, tmp_path):
    library = tmp_path / "library"
    library.mkdir()
    with Image.open(data / "fullsize" / "people-nikon-d3s-horse-rider.jpg") as rider:
        for step in range(4):  # a burst
            frame = rider.reduce(6).crop((6 * step, 0, 680 + 6 * step, 470))
            frame.save(library / f"rider{step}.jpg")
    others = sorted((data / "willow" / "Riding Bike").iterdir())[:4]
    for path in others:
        shutil.copy(path, library)
    tagger("scan", library, "--workers", 1)
    cyclists = found("--action", "riding_bike")
    assert len(found("--action", "riding_horse")) == 4 and cyclists
    tagger("reject", "riding_horse", *sorted(library.glob("rider*"))[:3])
    assert tagger("export", "coco", tmp_path / "all.json", "--action", "riding_bike").exit_code == 0

    model = tmp_path / "model"
    result = tagger("train", tmp_path / "all.json", "--verdicts", "--out", model)

    assert "riding_horse: 3 of" in result.stderr
    assert load_model(model).manifest.actions == load_model().manifest.actions
    tagger("scan", library, "--model", model, "--workers", 1)
    assert found("--action", "riding_horse") == []
    assert sorted(found("--action", "riding_bike")) == sorted(cyclists)


def test_corrections_that_do_not_hold_on_other_photos_are_left_out_and_named(data):
    """Two copies of one photo with opposite labels: each is wrong about the other."""
    [scene] = analyse_photos([data / "fullsize" / "people-nikon-d3s-horse-rider.jpg"])
    about = frozenset(["riding_horse"])
    examples = [
        (LabelledPhoto(Path("yes"), actions=about, covers=about), scene),
        (LabelledPhoto(Path("no"), covers=about), scene),
    ]
    said = []
    model = fit_corrections(examples, 0, said.append)
    assert "riding_horse" in said[0] and "left as shipped" in said[0]
    assert (model.score(scene) == load_model().score(scene)).all()


def test_a_model_of_the_first_release_still_tags(data, tmp_path):
    """The default model of that release is one that its `tagger train` wrote."""
    for name in ("model.json", "weights.safetensors"):
        shown = subprocess.run(
            ["git", "show", f"c14e501:models/default/{name}"],
            capture_output=True,
            cwd=Path(__file__).parent,
            check=False,
        )
        if shown.returncode:
            pytest.skip("needs the repository's history")
        (tmp_path / name).write_bytes(shown.stdout)
    photos = read_dataset(data / "willow")[::12]
    summary = summarise(evaluate(load_model(tmp_path), photos, TrainingOptions(workers=1)))
    assert summary.mean_average_precision.value > 0.9
    assert summary.precision.value > 0.9 and summary.recall.value > 0.65


def test_an_export_reads_back_as_labels_and_scores_are_those_of_a_scan(labelled, model, tmp_path):
    tagger("scan", labelled / "test", "--model", model, "--workers", 1)
    assert tagger("export", "coco", tmp_path / "labels.json").exit_code == 0
    records = {record["path"]: record for record in json_records()}
    photos = read_dataset(tmp_path / "labels.json")
    assert len(photos) == 4
    for photo, scene in zip(photos, analyse_photos([it.path for it in photos]), strict=True):
        record = records[str(photo.path.resolve())]
        assert photo.actions == {tag["action"] for tag in record["tags"]}
        assert photo.people[0].joints
        assert photo.people[0].box == pytest.approx(record["people"][0]["box"], abs=0.002)
        assert scene.people[0].box == pytest.approx(record["people"][0]["box"], abs=0.002)


@pytest.mark.parametrize(("command", "option"), [("train", "--out"), ("evaluate", "--report")])
def test_a_folder_of_other_files_is_not_written_into(labelled, tmp_path, command, option):
    (tmp_path / "holiday.jpg").touch()
    result = tagger(command, labelled, option, tmp_path)
    assert (result.exit_code, "holds other files" in result.stderr) == (1, True)
    assert [path.name for path in tmp_path.iterdir()] == ["holiday.jpg"]


@pytest.mark.parametrize("text", ['{"format": "layers-model", "modelTopology": {}}', "[1]", "\xff"])
@pytest.mark.parametrize(
    ("command", "option", "name"),
    [("train", "--out", "model.json"), ("evaluate", "--report", "mistakes.jsonl")],
)
def test_another_programs_file_is_not_replaced(labelled, tmp_path, command, option, name, text):
    (tmp_path / name).write_text(text, encoding="latin-1")
    result = tagger(command, labelled, option, tmp_path)
    assert (result.exit_code, f"{tmp_path / name} is no" in result.stderr) == (1, True)
    assert {it.name: it.read_text("latin-1") for it in tmp_path.iterdir()} == {name: text}


def test_mistaken_commands_say_what_is_wrong(labelled, tmp_path):
    for arguments, code, message in [
        (["train", "--out", tmp_path], 2, "Give labelled photos"),
        (["train", tmp_path / "gone", "--out", tmp_path], 1, "gone: No such file"),
        (["train", labelled, "--kind", "paper", "--out", tmp_path], 1, "two or more of"),
        (["train", "--verdicts", "--out", tmp_path], 1, "Training needs"),
        (["evaluate", labelled, "--split", "validation"], 1, "no validation split"),
        (["evaluate", labelled, "--also", labelled], 2, "needs --folds"),
        (["evaluate", labelled, "--folds", 11], 1, "too few for 11 folds"),
    ]:
        result = tagger(*arguments)
        assert (result.exit_code, message in result.stderr) == (code, True), result.stderr


def test_training_needs_no_pytorch():
    code = "import sys, tagger.training.evaluate; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
