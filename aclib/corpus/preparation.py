"""From a corpus in any form to a checked data directory."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from aclib.core.errors import AclibError, concerning, name_some
from aclib.core.progress import log
from aclib.corpus import esc, urbansound8k
from aclib.corpus.annotations.corpus import AnnotationOptions, read_annotated
from aclib.corpus.clip_table import read_clip_table
from aclib.corpus.datadir import DataDir, read_data_dir, read_wav_scp
from aclib.corpus.datadir.contents import differing_only_in_case
from aclib.corpus.folders import read_folders
from aclib.corpus.folds import FOLDS, with_folds
from aclib.corpus.freesound import metadata_files
from aclib.corpus.joining import joined
from aclib.corpus.parts import parts_of_folders
from aclib.corpus.sheets import TableReader
from aclib.corpus.splits import check_splits
from aclib.io.media import is_media_name, visible_files


@dataclass(frozen=True)
class Corpus:
    source: Path
    kind: str
    annotations: tuple[str, ...] = ()  # each [NAME=]PATH

    @classmethod
    def at(cls, source: Path, annotations: Sequence[str] = (), kind: str = "auto") -> "Corpus":
        """For `auto`, the kind is what the files show."""
        if kind == "auto":
            kind = "annotations" if annotations else _kind_of(source)
        return cls(source, kind, tuple(annotations))

    @property
    def data_dirs(self) -> list[Path]:
        """Those that it is read from."""
        if self.kind != "kaldi":
            return []
        return [self.source] if _is_data_dir(self.source) else [self.source / n for n in _data_dirs_in(self.source)]


@dataclass(frozen=True)
class PreparationOptions:
    tables: TableReader = field(default_factory=TableReader)
    annotation: AnnotationOptions = field(default_factory=AnnotationOptions)
    source_pattern: re.Pattern[str] | None = None
    media: Path | None = None
    only_esc10: bool = False
    folds: int | None = None  # to make, if the corpus has none
    seed: int = 0
    workers: int | None = None


def prepare(corpus: Corpus, options: PreparationOptions, test: Corpus | None = None) -> DataDir:
    """The corpus, with `test` as its test part. If folds are asked for, each is known to give a usable split."""
    data = read_corpus(corpus, options)
    if test:
        whole_recordings = replace(options, annotation=replace(options.annotation, blocks=False))
        data = joined({"train": data, "test": read_corpus(test, whole_recordings)})
    options.tables.finish()
    if twins := differing_only_in_case(data.classes):
        log.warning("these labels differ only in letter case, and count as different classes: %s", ", ".join(twins))
    if options.folds or data.folds:
        data = with_folds(data, options.folds or FOLDS, options.seed)
    if options.folds:
        with concerning(corpus.source):
            check_splits(data, options.seed)
    return data


def read_corpus(corpus: Corpus, options: PreparationOptions) -> DataDir:
    source = corpus.source
    match corpus.kind:
        case "folders":
            return read_folders(source, options.source_pattern, options.workers)
        case "csv":
            return read_clip_table(source, options.media, options.tables)
        case "annotations":
            return read_annotated(source, corpus.annotations, options.annotation, options.tables, options.workers)
        case "urbansound8k":
            return urbansound8k.read_urbansound8k(source)
        case "esc":
            return esc.read_esc(source, options.only_esc10)
        case "kaldi":
            return _read_kaldi(source)
    raise AclibError(f"there is no kind of corpus called {corpus.kind}")


def _kind_of(source: Path) -> str:
    if not source.is_dir():
        return "csv"
    if _is_data_dir(source):
        _check_no_classes_are_hidden(source)
        return "kaldi"
    if metadata_files(source, esc.METADATA):
        return "esc"
    if metadata_files(source, urbansound8k.METADATA):
        return "urbansound8k"
    if len(_data_dirs_in(source)) > 1 or ((source / "wav.scp").exists() and not _media_in_folders(source)):
        return "kaldi"
    return "folders"


def _read_kaldi(source: Path) -> DataDir:
    """A data directory, or a folder of them that are named as the parts of a split."""
    if not (source / "wav.scp").exists() and (parts := parts_of_folders(source, _data_dirs_in(source))):
        if len(set(parts.values())) < len(parts):
            raise AclibError(f"{source}: of {name_some(sorted(parts))}, two are the same part; combine them first")
        names = sorted(parts, key=lambda name: parts[name] != "train")
        return joined({parts[name]: read_data_dir(source / name, need_labels=True) for name in names})
    return read_data_dir(source, need_labels=True)


def _is_data_dir(folder: Path) -> bool:
    return (folder / "wav.scp").is_file() and (folder / "utt2label").is_file()


def _data_dirs_in(folder: Path) -> list[str]:
    return [entry.name for entry in folder.iterdir() if _is_data_dir(entry)] if folder.is_dir() else []


def _media_in_folders(root: Path) -> list[Path]:
    return [file for file in visible_files(root) if file.parent != root and is_media_name(file)]


def _check_no_classes_are_hidden(root: Path) -> None:
    """A data directory may keep its audio in folders. If it does not list all of that, which is the corpus?"""
    files = _media_in_folders(root)
    if len({file.relative_to(root).parts[0] for file in files}) < 2:
        return
    locations = read_wav_scp(root / "wav.scp").recordings.values()
    listed = {os.path.basename(word.strip("\"'")) for location in locations for word in (location, *location.split())}
    if unlisted := [str(file.relative_to(root)) for file in files if file.name not in listed]:
        raise AclibError(
            f"{root}: it is both a data directory and a folder of classes, whose wav.scp lacks {name_some(unlisted)}; "
            "move wav.scp elsewhere to use the folders, or the folders to use wav.scp"
        )
