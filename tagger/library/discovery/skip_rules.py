"""Which files and folders of a library are not looked at."""

import os
from functools import cached_property
from pathlib import Path

from tagger.base.clutter import is_clutter, reason_to_skip
from tagger.base.excludes import Excluded, standard_form
from tagger.base.paths import is_within
from tagger.export.manifest import skipped_names
from tagger.media.kinds import kind_of


class SkipRules(Excluded):
    """What is skipped under one root: what the user excludes, clutter, and links that loop."""

    def enters(self, path: str, name: str, is_link: bool) -> bool:
        """Whether to go down into a folder of an entered folder."""
        if is_clutter(name) or reason_to_skip(path) or (self.has_excludes and self.excludes(path)):
            return False
        return not (is_link and (self._leads_back(Path(path)) or self._leads_to_excluded(path)))

    def may_lose(self, path: str) -> bool:
        """Whether the path is excluded, and a rename could end that. `*.gif` follows its files."""
        if kind_of(path) and self._by_name_alone.excludes(path):
            return False
        return self.excludes(path)

    @cached_property
    def _by_name_alone(self) -> Excluded:
        forms = ((it, standard_form(it.pattern)) for it in self._excludes)
        return Excluded(self.root, (it for it, form in forms if "*" in form and "/" not in form))

    def reaches(self, folder: str) -> bool:
        """Whether a walk from the root would list this folder now."""
        if folder == self.root:
            return True
        path = Path(folder)
        try:
            return (
                is_within(folder, self.root)
                and self.reaches(str(path.parent))
                and skipped_names(path.parent) is not None
                and path.is_dir()
                and self.enters(folder, path.name, path.is_symlink())
            )
        except OSError:
            return False

    def _leads_to_excluded(self, link: str) -> bool:
        target = os.path.realpath(link)
        given_for_folders = (it for it in self._excludes if not it.in_settings)
        return Excluded(Path(target).anchor, given_for_folders).keeps_out(target)

    def _leads_back(self, link: Path) -> bool:
        """Whether a link points into the library, or at a folder above itself."""
        target = os.path.realpath(link)
        return is_within(target, self.root) or any(
            is_within(os.path.realpath(parent), target)
            for parent in link.parents
            if is_within(str(parent), self.root)
        )
