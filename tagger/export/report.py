"""What an export did, what it left out, and which files failed."""

import errno
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from tagger.base.errors import TaggerError
from tagger.catalog.files.lookup import Original
from tagger.catalog.records import Record


@dataclass(slots=True)
class Report:
    exported: int = 0
    removed: int = 0
    copies: bool = False
    """Whether `export links` made copies."""
    seconds: float = 0.0
    """The length of a reel."""
    notes: Counter[str] = field(default_factory=Counter)
    """How many files each remark is about."""
    problems: list[str] = field(default_factory=list)
    failed: list[Record | Original] = field(default_factory=list)

    @contextmanager
    def attempt(self, file: Record | Original) -> Iterator[None]:
        """A file that fails is listed, and the rest go on. A full disk ends the export."""
        try:
            yield
        except TaggerError as error:
            self.problems.append(str(error))
            self.failed.append(file)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise
            if getattr(error, "winerror", None) == 1314:  # ERROR_PRIVILEGE_NOT_HELD
                raise TaggerError(
                    "Windows makes links only in Developer Mode. Turn that on, or give --copy."
                ) from error
            self.problems.append(f"{error.filename or file.path}: {error.strerror or error}")
            self.failed.append(file)
