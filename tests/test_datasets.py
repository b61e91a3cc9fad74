import json

import pytest

from tagger.base.errors import TaggerError
from tagger.geometry import Box
from tagger.training.datasets.photo import JOINTS, Joint
from tagger.training.datasets.read import read_dataset
from tagger.training.examples import mirrored


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def xml(labels, box=(20, 10, 120, 90), size="<width>200</width><height>100</height>"):
    edges = zip(("xmin", "ymin", "xmax", "ymax"), box, strict=True)
    corners = "".join(f"<{name}>{value}</{name}>" for name, value in edges)
    return (
        f"<annotation><size>{size}</size><object><name>person</name>{labels}"
        f"<bndbox>{corners}</bndbox></object></annotation>"
    )


def coco(**changes):
    annotation = {"image_id": 1, "category_id": 1, "bbox": [20, 10, 100, 80], **changes}
    return json.dumps(
        {
            "images": [{"id": 1, "file_name": "a.jpg", "width": 200, "height": 100}],
            "categories": [
                {"id": 1, "name": "Person", "keypoints": ["right_wrist", "nose"]},
                {"id": 2, "name": "bicycle"},
            ],
            "annotations": [annotation, {"image_id": 1, "category_id": 2, "bbox": [0, 0, 50, 50]}],
        }
    )


def test_folders_name_actions_in_any_spelling_and_clutter_is_ignored(tmp_path):
    names = ["Riding Horse/A.JPG", "bowling/2024/#1.heic", "None/c.png"]
    clutter = ["bowling/._b.jpg", "bowling/@eaDir/b.jpg", "bowling/notes.txt", ".cache/d.jpg"]
    photos = read_dataset(write(tmp_path, {name: name for name in names + clutter}))
    assert {photo.path.name: set(photo.actions) for photo in photos} == {
        "A.JPG": {"riding_horse"},
        "#1.heic": {"bowling"},
        "c.png": set(),
    }


def test_an_action_without_a_folder_is_unlabelled_except_in_none(tmp_path):
    files = {"none/a.jpg": "a", "playing_guitar/b.jpg": "b", "running/c.jpg": "c"}
    nothing, guitar, _ = read_dataset(write(tmp_path, files))
    assert nothing.shows("smoking") is False
    assert guitar.shows("smoking") is None
    assert guitar.shows("running") is False
    assert guitar.shows("playing_instrument") is True


def test_a_photo_copied_into_two_folders_shows_both_actions(tmp_path):
    (photo,) = read_dataset(write(tmp_path, {"walking/a.jpg": "same", "phoning/b.jpg": "same"}))
    assert photo.actions == {"walking", "phoning"}


def test_train_val_and_test_folders_are_splits(tmp_path):
    files = {f"{split}/running/a.jpg": split for split in ("Train", "val", "test")}
    splits = {photo.split for photo in read_dataset(write(tmp_path, files))}
    assert splits == {"train", "validation", "test"}


def test_stanford_40_is_read_after_conversion_and_as_windows_saves_it(tmp_path):
    files = {
        "JPEGImages/a.1.webp": "",
        "XMLAnnotations/a.1.xml": xml("<action>throwing_frisby</action>"),
        "ImageSplits/test.txt": "\ufeffa.1.jpg \r\n\r\n",
        "pose.jsonl": json.dumps({"photo": "a.1", "points": [[0.5, 0.25]] * 17}),
    }
    (photo,) = read_dataset(write(tmp_path, files))
    (actor,) = photo.people
    assert (photo.path.name, photo.split) == ("a.1.webp", "test")
    assert photo.actions == actor.actions == {"playing_frisbee"}
    assert actor.box == Box(0.1, 0.1, 0.6, 0.9)
    assert actor.guessed and actor.joints[0] == Joint(0.5, 0.25, 2)
    assert photo.objects is None and not photo.everyone


def test_voc_gives_each_person_their_actions_and_skips_its_other_tasks(tmp_path):
    flags = "<takingphoto>1</takingphoto><walking>1</walking><jumping>0</jumping><other>0</other>"
    files = {
        "JPEGImages/a.jpg": "",
        "Annotations/a.xml": xml(f"<actions>{flags}</actions>"),
        "Annotations/b.xml": xml(""),
    }
    (photo,) = read_dataset(write(tmp_path, files))
    assert photo.people[0].actions == {"photographing", "walking"}
    assert photo.covers == {"photographing", "walking", "jumping"}


@pytest.mark.parametrize(
    "attributes",
    [
        {"actions": "Riding Bike, phoning", "occluded": False},
        {"actions": ["riding_bike", "phoning"]},
        {"riding_bike": True, "phoning": "true", "smoking": False},
    ],
)
def test_coco_from_cvat_gives_boxes_joints_and_actions(tmp_path, attributes):
    labels = coco(keypoints=[100, 50, 1, 7, 7, 0], attributes=attributes)
    files = {"annotations/person_keypoints_Train.json": labels, "images/Train/a.jpg": ""}
    (photo,) = read_dataset(write(tmp_path, files))
    (person,) = photo.people
    assert (photo.path, photo.split) == (tmp_path / "images/Train/a.jpg", "train")
    assert photo.actions == person.actions == {"riding_bike", "phoning"}
    assert person.box == Box(0.1, 0.1, 0.6, 0.9)
    labelled = {name: joint for name, joint in zip(JOINTS, person.joints, strict=True) if joint[2]}
    assert labelled == {"right_wrist": Joint(0.5, 0.5, 1)}
    assert [(it.name, it.box) for it in photo.objects] == [("bike", Box(0, 0, 0.25, 0.5))]


def test_coco_finds_photos_in_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(write(tmp_path / "home", {"a.jpg": ""})))
    (photo,) = read_dataset(write(tmp_path, {"annotations/c.json": coco().replace("a.j", "~/a.j")}))
    assert photo.path == tmp_path / "home/a.jpg"


def test_coco_without_actions_is_no_counter_example(tmp_path):
    labels = json.loads(coco()) | {"info": {"actions": ["running"]}}
    (photo,) = read_dataset(write(tmp_path, {"c.json": json.dumps(labels)}) / "c.json")
    assert photo.shows("running") is None


def test_label_lines_keep_unlabelled_apart_from_absent(tmp_path):
    lines = [
        {"photo": "a.jpg", "split": " Test", "actions": ["skiing"], "arguable": ["jumping"]},
        {"photo": "b.jpg", "actions": [], "people": [], "objects": []},
    ]
    a, b = read_dataset(write(tmp_path, {"labels.jsonl": "\r\n".join(map(json.dumps, lines))}))
    assert [a.shows(name) for name in ("skiing", "jumping", "smoking")] == [True, None, False]
    assert (a.split, a.people, a.objects) == ("test", None, None)
    assert (b.people, b.objects, b.everyone) == ((), (), True)


def stanford(annotation, **lists):
    splits = {f"ImageSplits/{name}.txt": text for name, text in lists.items()}
    return {"JPEGImages/a.jpg": "", "XMLAnnotations/a.xml": annotation, **splits}


RUNNING = "<action>running</action>"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.jpg": ""}, "no labelled photos here"),
        ({"none/a.jpg": "x", "running/b.jpg": "x"}, "a.jpg and .*b.jpg: the same photo"),
        ({"labels.jsonl": '\n{"photo": "a.jpg"}'}, "labels.jsonl, line 2: actions: Field required"),
        ({"labels.jsonl": "é".encode("latin-1")}, "labels.jsonl: not UTF-8"),
        (
            {"labels.jsonl": '{"photo": "a.jpg", "actions": [], "people": [[10, 10, 90, 90]]}'},
            "line 1: people.0: .*outside the picture",
        ),
        (stanford("<annotation>"), "a.xml: .*line 1"),
        (stanford(xml(RUNNING, size="")), "a.xml: <size/width> is missing"),
        (stanford(xml(RUNNING, box=(20, "1,5", 30, 40))), "a.xml: <bndbox/ymin> is '1,5'"),
        (stanford(xml(RUNNING), train="b.jpg"), "train.txt, line 1: there is no XML file"),
        (stanford(xml(RUNNING), train="a.jpg", test="a"), "test.txt, line 1: .*another split"),
        (stanford(xml(RUNNING), test=""), "test.txt: the list is empty"),
        ({"annotations/c.json": coco()[:-1]}, "c.json: Expecting"),
        ({"annotations/c.json": coco(image_id=9)}, "c.json: annotations.0: there is no image"),
        ({"annotations/c.json": coco(keypoints=[1, 2])}, "annotations.0: keypoints has 2 numbers"),
        ({"annotations/c.json": coco(bbox=[300, 0, 5, 5])}, "annotations.0: .*outside"),
    ],
)
def test_wrong_labels_are_refused_with_the_file_and_the_cause(tmp_path, files, message):
    with pytest.raises(TaggerError, match=message):
        read_dataset(write(tmp_path, files))


def test_mirrored_labels_swap_left_and_right(tmp_path):
    (photo,) = read_dataset(
        write(tmp_path, {"c.json": coco(keypoints=[50, 50, 2, 0, 0, 0])}) / "c.json"
    )
    turned = mirrored(photo)
    assert turned.people[0].joints[JOINTS.index("left_wrist")] == Joint(0.75, 0.5, 2)
    assert turned.people[0].box == pytest.approx((0.4, 0.1, 0.9, 0.9))
    assert turned.objects[0].box == Box(0.75, 0, 1, 0.5)
