"""The names of a corpus's own training, validation and test parts, which become the folds of those names."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path

from aclib.core.errors import AclibError, name_some
from aclib.core.progress import log

SPELLINGS = {
    "train": r"train|training",
    "valid": r"val|valid|validate|validation",
    "test": r"test|testing|eval|evaluate|evaluation",
    "development": r"dev|devel|development",
}
CONTENT = r"(set|data|split|audio|clips|files)"  # as in `train_audio`
PATTERNS = {part: re.compile(rf"({CONTENT}[ _-])?({names})([ _-]?{CONTENT})?") for part, names in SPELLINGS.items()}


def parts_named(names: Iterable[str]) -> dict[str, str]:
    """The part that each name means, for those that mean one."""
    parts = {name: part for name in set(names) for part in PATTERNS if PATTERNS[part].fullmatch(name.casefold())}
    # Speech corpora validate on their development set. DCASE's, which have no training set beside it, train on it.
    development = "valid" if "train" in parts.values() else "train"
    return {name: development if part == "development" else part for name, part in parts.items()}


def parts_of_folders(root: Path, names: Collection[str]) -> dict[str, str]:
    """The part that each of some folders below `root` is; nothing if they are not a split.

    It takes two parts to make a split: alone among other folders, `train` is the sound of a train.
    """
    parts = parts_named(names)
    if "train" not in parts.values() or len(set(parts.values())) == 1:
        return {}
    if others := sorted(set(names) - set(parts)):
        raise AclibError(
            f"{root}: {' and '.join(sorted(parts))} look like the parts of a split, but no part holds "
            f"{name_some(others)}; move those into a part, or elsewhere"
        )
    log.info("%s: the folders %s are the corpus's own split", root, ", ".join(sorted(parts)))
    return parts


def parts_of_files(root: Path, files: Collection[Path]) -> dict[Path, str]:
    """Each file's part, where the files lie in folders such as train/ and test/, at any one depth below `root`."""
    paths = {file: file.relative_to(root).parts if file.is_relative_to(root) else (file.name,) for file in files}
    for depth in range(max(map(len, paths.values()), default=0) - 1):
        names = {file: path[min(depth, len(path) - 1)] for file, path in paths.items()}
        if parts := parts_of_folders(root, set(names.values())):
            return {file: parts[name] for file, name in names.items()}
    return {}


def fold_within(part: str | None, fold: str | None) -> str | None:
    """The fold of something that has a part, a fold or both. Folds divide only the training part."""
    return fold or part if part in (None, "train") else part
