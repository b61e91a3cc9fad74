"""What a photo's five captions tell of it: whether it shows an action, or answers a search."""

import csv
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

ACTION_RULES = Path(__file__).with_name("caption_rules.tsv")
AGREEING = 3
"""This many of a photo's five captions must say a thing for the photo to show it."""

_PERSON = re.compile(
    r"\b(m[ae]n|\w*wom[ae]n|(gentle|fisher|police|sports|bats|fire)m[ae]n|lad(y|ies)|people|"
    r"child(ren)?|bab(y|ies)|famil(y|ies)|someone|somebody|he|she|(person|boy|girl|kid|guy|"
    r"toddler|infant|teen|teenager|youth|youngster|adult|male|female|couple|crowd|group|team|band|"
    r"mother|father|mom|dad|parent|friend|bride|student|tourist|worker|officer|soldier|cowboy|"
    r"player|athlete|gymnast|jockey|goalie|quarterback|pitcher|batter|cricketer|golfer|boxer|"
    r"wrestler|cheerleader|runner|jogger|racer|rider|driver|biker|\w*cyclist|\w*boarder|\w*skater|"
    r"\w*blader|\w*skier|\w*surfer|swimmer|diver|\w*climber|mountaineer|hiker|backpacker|camper|"
    r"kayaker|canoer|rafter|rower|sledder|dancer|ballerina|singer|musician|guitarist|drummer|"
    r"performer|photographer|protester|shopper)s?)\b",
    re.IGNORECASE,
)
_DOG_OR_BIRD = re.compile(r"\b(dogs?|pupp(y|ies)|birds?)\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Rule:
    """Each side holds one pattern or several, all of which must match."""

    says: tuple[re.Pattern[str], ...]
    hints: tuple[re.Pattern[str], ...]

    def sayers(self, captions: Sequence[str]) -> int:
        """How many of the captions say so, each on its own."""
        return sum(all(it.search(caption) for it in self.says) for caption in captions)

    def is_hinted(self, captions: Sequence[str]) -> bool:
        """Whether the captions, between them, give reason to think so."""
        text = "\n".join(captions)
        return any(all(it.search(text) for it in side) for side in (self.hints, self.says))

    def judge(self, captions: Sequence[str]) -> bool | None:
        """True if three captions say so, False if none says or hints at it, or else None."""
        if not self.is_hinted(captions):
            return False
        return True if self.sayers(captions) >= AGREEING else None


def of_people(captions: Sequence[str], *, with_animals: bool = False) -> list[str]:
    """The captions that count for an action. In "a dog runs to a boy", no person runs."""
    return [
        it
        for it in captions
        if _PERSON.search(it) and (with_animals or not _DOG_OR_BIRD.search(it))
    ]


@cache
def read_rules(path: Path = ACTION_RULES) -> dict[str, Rule]:
    """A table's rules, by its first column. ` & ` joins patterns that must all match."""

    def patterns(cell: str) -> tuple[re.Pattern[str], ...]:
        return tuple(re.compile(part, re.IGNORECASE) for part in cell.split(" & "))

    with path.open(encoding="utf-8", newline="") as table:
        return {
            next(iter(row.values())): Rule(patterns(row["says"]), patterns(row["hints"]))
            for row in csv.DictReader(table, delimiter="\t", quoting=csv.QUOTE_NONE)
        }


def read_captions(data: Path, split: str) -> dict[Path, list[str]]:
    """The five captions of each photo of that split of `captioned`."""
    folder = data / "captioned"
    lines = read_lines(folder / "captions.jsonl")
    return {folder / it["photo"]: it["captions"] for it in lines if it["split"] == split}


def read_lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]
