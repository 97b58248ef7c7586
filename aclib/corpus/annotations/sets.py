"""A set of annotations: one file, or a folder of them."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from aclib.core.errors import AclibError, name_some
from aclib.core.progress import log
from aclib.corpus.annotations.annotation import Annotation, AnnotationFile, NoAnnotationsError
from aclib.corpus.annotations.formats import ENDINGS, read_annotation_file, read_table_file
from aclib.corpus.sheets import TableReader
from aclib.io.media import is_media_name, visible_files

# What Raven, BirdNET and people add to a recording's name, to name its annotations.
NAME_ADDITIONS = re.compile(
    r"(\.table\.\d+)?\.selections$"
    r"|\.birdnet\.(results(\.\w+)?|selection\.table|selections)$"
    r"|[._ -](labels?|annotations?|audacity)$",
    re.IGNORECASE,
)


def read_set(
    location: Path, tables: TableReader, tiers: tuple[str, ...], is_required: Callable[[Path], bool]
) -> Iterator[tuple[Path, list[Annotation]]]:
    """Each annotation file with its content.

    In a folder, a file in no annotation format is reported and passed over, unless it `is_required`.
    """
    if not location.is_dir():
        yield location, read_table_file(AnnotationFile(location, tables, tiers))
        return
    files = [file for file in visible_files(location) if not is_media_name(file)]
    if not files:
        raise AclibError(f"{location}: no annotation files; those end in {', '.join(ENDINGS)}")
    others = {}
    for file in files:
        try:
            yield file, read_annotation_file(AnnotationFile(file, tables, tiers))
        except NoAnnotationsError as error:
            if file.suffix.lower() in ENDINGS and file.suffix.lower() != ".json" and is_required(file):
                raise
            others[str(file)] = error
    if len(others) == len(files):
        raise next(iter(others.values()))
    if others:
        log.warning("leaving out %d files that are in no annotation format: %s", len(others), name_some(list(others)))


def named_after(annotation: Annotation, relative_path: Path) -> Annotation:
    """The annotation, for the recording that its file is named after."""
    name = relative_path.with_suffix("").as_posix()
    return replace(annotation, recording=name, alias=NAME_ADDITIONS.sub("", name))
