"""Which files and folders of a library are not looked at."""

import fnmatch
import glob
import os
import re
from collections.abc import Iterable
from pathlib import Path

from tagger.base.clutter import is_clutter
from tagger.base.paths import expanded
from tagger.export.marks import IGNORE_MARKER


def _any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, patterns)) or "(?!)", re.IGNORECASE)


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip(os.sep) + os.sep)


class SkipRules:
    """What is skipped under one root. The root itself never is, since the user named it."""

    def __init__(self, root: str, excludes: Iterable[str]) -> None:
        self.root = root
        patterns = [form for pattern in excludes if pattern for form in _forms(pattern)]
        self.has_excludes = bool(patterns)
        self._names = _any_of(pattern for pattern in patterns if "/" not in pattern)
        self._absolute = _any_of(pattern for pattern in patterns if Path(pattern).anchor)
        self._relative = _any_of(
            f"*/{pattern}" for pattern in patterns if "/" in pattern and not Path(pattern).anchor
        )
        self._above_root = len(str(Path(root).parent).rstrip(os.sep))

    def excludes(self, path: str) -> bool:
        path = path.replace(os.sep, "/")
        return bool(
            self._names.match(path.rpartition("/")[2])
            or self._absolute.match(path)
            or self._relative.match(path, self._above_root)
        )

    def enters(self, path: str, name: str, is_link: bool) -> bool:
        """Whether to go down into a folder of an entered folder."""
        if is_clutter(name) or (self.has_excludes and self.excludes(path)):
            return False
        return not (is_link and self._leads_back(Path(path)))

    def reaches(self, folder: str) -> bool:
        """Whether a walk from the root would list this folder now."""
        if folder == self.root:
            return True
        path = Path(folder)
        try:
            return (
                is_within(folder, self.root)
                and self.reaches(str(path.parent))
                and not (path.parent / IGNORE_MARKER).exists()
                and path.is_dir()
                and self.enters(folder, path.name, path.is_symlink())
            )
        except OSError:
            return False

    def _leads_back(self, link: Path) -> bool:
        """Whether a link points into the library, or at a folder above itself."""
        target = os.path.realpath(link)
        return is_within(target, self.root) or any(
            is_within(os.path.realpath(parent), target)
            for parent in link.parents
            if is_within(str(parent), self.root)
        )


def _forms(pattern: str) -> set[str]:
    """Brackets may be a set of characters or part of a name."""
    if pattern.startswith("~/") or Path(pattern).is_absolute():
        pattern = os.path.realpath(expanded(pattern))
    pattern = pattern.replace(os.sep, "/").removeprefix("./").removeprefix("**/").rstrip("/")
    forms = {pattern, pattern.replace("[", glob.escape("["))}
    return forms | {form.replace("/**/", "/") for form in forms}
