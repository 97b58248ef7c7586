"""What a stage is told about its keys, from a label file or a data directory."""

from pathlib import Path

from aclib.core.errors import AclibError
from aclib.core.targets import Targets
from aclib.corpus.datadir import read_data_dir, targets_of_keys
from aclib.corpus.label_files import read_tags, read_values


def read_labels(path: str | Path, what: str = "label") -> dict[str, str]:
    """Each key's one label. With `what`, the file gives something else for each key, such as its fold."""
    if what != "label":
        return read_values(path, what)
    labels_of = _labels_of_keys(path)
    for key, labels in labels_of.items():
        if len(labels) > 1:
            raise AclibError(
                f"{path}: {key} has several labels ({', '.join(labels)}), and this needs one for each key; "
                "the system sed (nnet-train --arch sed) learns from several"
            )
    return {key: label for key, (label,) in labels_of.items()}


def read_targets(path: str | Path) -> dict[str, Targets]:
    """What is known of each key. Labels are tags, except in a data directory of timed events."""
    if Path(path).is_dir():
        return targets_of_keys(read_data_dir(path, need_labels=True))
    return {key: Targets.of_labels(labels) for key, labels in read_tags(path).items()}


def read_keys(path: str | Path) -> list[str]:
    """The keys, however many labels each has. A data directory need not have any."""
    if Path(path).is_dir():
        return [clip.key for clip in read_data_dir(path, fields=()).clips]
    return list(read_tags(path))


def _labels_of_keys(path: str | Path) -> dict[str, tuple[str, ...]]:
    if Path(path).is_dir():
        return {clip.key: clip.labels for clip in read_data_dir(path, need_labels=True, fields=["label"]).clips}
    return read_tags(path)
