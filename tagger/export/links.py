"""`export links`: folders of links to the files, or of copies with their RAW and sidecars."""

import shutil
from functools import partial
from pathlib import Path

from tagger.catalog.database import Catalog
from tagger.catalog.files.lookup import Original, originals_with_raw
from tagger.catalog.query.filters import Query
from tagger.export.folder import FLAT, OutputFolder, output_folder
from tagger.export.manifest import ExportedFile
from tagger.export.names import sidecar_name
from tagger.export.originals import (
    SidecarFinder,
    check_unchanged,
    intact_originals,
    open_scanned,
    whole_sidecar,
)
from tagger.export.report import Report
from tagger.export.selection import Selection
from tagger.export.spare import is_held_by, is_same_content
from tagger.media.sidecar_names import is_sidecar

UNTAGGED = "untagged"


def export_links(
    catalog: Catalog, query: Query, out: Path, *, copy: bool = False, flat: bool = False
) -> Report:
    selection = Selection(catalog, query)
    report = selection.report
    copier = _Copier(catalog, report)
    # Without a filter, the untagged files would be the whole rest of the library.
    takes_untagged = any(name not in ("sort", "unique", "best") for name, *_ in query.given())

    with output_folder(out, "links", report, copier.equals_original) as folder:
        report.copies = copy or folder.holds_copies()
        for record in selection.records():
            actions = [tag.action for tag in record.tags if selection.includes(tag.action)]
            actions = [selection.search] if selection.search else actions
            groups = [FLAT] if flat else actions or [UNTAGGED] * takes_untagged
            if not groups:
                report.notes["Left out for having no tag (`--flat` or a filter takes those)"] += 1
            for group in groups:
                with report.attempt(record):
                    if report.copies:
                        copier.copy_shot(folder, group, record.id)
                    else:
                        folder.link(group, record)
                        report.exported += 1
        folder.prune(
            lambda group: group == FLAT if flat else group != FLAT and selection.owns(group),
            copier.is_spare,
        )
    return report


class _Copier:
    def __init__(self, catalog: Catalog, report: Report) -> None:
        self._catalog, self._report = catalog, report
        self._sidecars = SidecarFinder()

    def copy_shot(self, folder: OutputFolder, group: str, file_id: int) -> None:
        for original in originals_with_raw(self._catalog, file_id):
            with self._report.attempt(original):
                self._copy(folder, group, original)
                self._report.exported += original.id == file_id

    def _copy(self, folder: OutputFolder, group: str, original: Original) -> None:
        check_unchanged(original)
        name, make = original.path.name, partial(_copy_original, original)
        version = str(original.mtime_ns)
        copy = folder.place(group, name, original, make, version, is_held_by=is_held_by)
        for sidecar in self._sidecars.of(original.path):
            with self._report.attempt(original):
                name, status = sidecar_name(sidecar.name, copy.name), sidecar.stat()
                version = f"{status.st_size}/{status.st_mtime_ns}"
                make = partial(_copy_sidecar, sidecar)
                folder.place(group, name, original, make, version, is_held_by=is_held_by)

    def equals_original(self, entry: ExportedFile, copy: Path) -> bool:
        originals = intact_originals(self._catalog, bytes.fromhex(entry.picture))
        return any(is_same_content(copy, it.path) for it in originals)

    def is_spare(self, entry: ExportedFile, copy: Path) -> bool:
        for original in intact_originals(self._catalog, bytes.fromhex(entry.picture)):
            if not is_sidecar(entry.name) and is_held_by(copy, original.path):
                return True
            for sidecar in self._sidecars.of(original.path):
                if sidecar_name(sidecar.name, entry.name) == entry.name:
                    return is_held_by(copy, sidecar)
        return False


def _copy_original(original: Original, target: Path) -> None:
    _copy_file(original.path, target)
    check_unchanged(original)
    open_scanned(original.path, original.identity, copy=target)


def _copy_sidecar(sidecar: Path, target: Path) -> None:
    whole_sidecar(sidecar)
    _copy_file(sidecar, target)


def _copy_file(source: Path, target: Path) -> None:
    shutil.copy2(source, target)
    if not (mode := target.stat().st_mode) & 0o200:
        target.chmod(mode | 0o200)  # Windows would neither replace nor delete it.
