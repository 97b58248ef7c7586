"""Training, validation and test parts, from a corpus's folds."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

from aclib.core.errors import AclibError, concerning, name_some
from aclib.core.progress import log
from aclib.core.targets import BACKGROUND
from aclib.corpus.datadir import PARTS, DataDir
from aclib.corpus.datadir.contents import Member
from aclib.corpus.folds import folds_that_test, with_gaps
from aclib.corpus.sampling import choose_sources

NO_FOLD = "none"
FEWEST_FOLDS = 3  # for one of them to validate: one more trains, and one tests
VALID_SHARE = 0.1  # of the training sources, where no fold is left to validate on

Parts = dict[str, DataDir]  # by the names in PARTS


@dataclass(frozen=True)
class SplitOptions:
    test_fold: str | None = None  # by default the corpus's own test part, or else the last fold
    valid_fold: str | None = None  # by default its own validation part, or else the fold before the test fold
    valid_share: float | None = None  # of the training sources, in place of a fold
    drop_untrained: bool = False
    seed: int = 0


def split(data: DataDir, options: SplitOptions) -> Parts:
    """The parts of a corpus that has folds. A test part of the corpus's own never trains or validates unasked."""
    parts = _divide(data, options, report=True)
    if untrained := _untrained(data, parts, options):
        fate = "are left out" if options.drop_untrained else "can only be missed"
        log.warning("these classes %s, as they have no training data: %s", fate, name_some(untrained))
    return _announced(_with_trained_classes(parts, options))


def check_splits(data: DataDir, seed: int) -> None:
    """Fail now if some fold could not be tested later."""
    for fold in folds_that_test(data):
        options = SplitOptions(test_fold=fold, seed=seed)
        with concerning(f"when fold {fold} tests"):
            parts = _divide(data, options, report=False)
            _untrained(data, parts, options)
            _with_trained_classes(parts, options)


def keep_classes(parts: Mapping[str, DataDir], classes: Collection[str]) -> Parts:
    return _announced(_with_classes(parts, classes))


def _announced(parts: Parts) -> Parts:
    log.info(", ".join(f"{name}: {len(parts[name].clips)} clips" for name in PARTS if name in parts))
    return parts


def _with_trained_classes(parts: Parts, options: SplitOptions) -> Parts:
    """The test part keeps the other classes too, unless the user drops them: a figure without them would flatter."""
    trained = set(parts["train"].classes)
    if options.drop_untrained or "test" not in parts:
        return _with_classes(parts, trained)
    others = {name: part for name, part in parts.items() if name != "test"}
    return _with_classes(others, trained) | _with_classes({"test": parts["test"]}, parts["test"].classes)


def _with_classes(parts: Mapping[str, DataDir], classes: Collection[str]) -> Parts:
    kept = {name: part.with_classes(classes) for name, part in parts.items()}
    if empty := [name for name, part in kept.items() if not part.clips]:
        raise AclibError(f"no clips would be left in {empty[0]}")
    return kept


def _divide(data: DataDir, options: SplitOptions, report: bool) -> Parts:
    test_fold = options.test_fold or folds_that_test(data)[-1]
    valid_fold = options.valid_fold or _default_valid_fold(data, test_fold, options)
    for fold in (test_fold, valid_fold):
        if fold and fold not in (*data.folds, NO_FOLD):
            raise AclibError(f"there is no fold {fold}; the folds are {', '.join(data.folds)}")
    if test_fold == valid_fold != NO_FOLD:
        raise AclibError(f"fold {test_fold} cannot both validate and test")
    if not set(data.folds) - {test_fold, valid_fold, "test"}:
        raise AclibError(f"no fold or source recording is left to train on; the folds are {', '.join(data.folds)}")

    set_aside = {test_fold, "test"} - {valid_fold}
    rest = data.with_members(member for member in data.members if member.fold not in set_aside)
    held = _validation_members(rest, valid_fold, options)

    def part_of(member: Member) -> str:
        return "valid" if (member.source, member.fold) in held else "train"

    if held != {(member.source, member.fold) for member in rest.members if member.fold == valid_fold}:
        rest = with_gaps(rest, part_of, report)  # the line runs within a fold, which has no gaps
    members = {name: [member for member in rest.members if part_of(member) == name] for name in ("train", "valid")}
    members["test"] = [member for member in data.members if member.fold == test_fold]
    return {name: data.with_members(own) for name, own in members.items() if own}


def _default_valid_fold(data: DataDir, test_fold: str, options: SplitOptions) -> str | None:
    """The fold that validates, or None for a share of the training sources."""
    if "valid" in data.folds and test_fold != "valid":
        return "valid"
    folds = [fold for fold in data.folds if fold not in PARTS]
    if options.valid_share or len(folds) < FEWEST_FOLDS:
        return None
    return folds[folds.index(test_fold) - 1] if test_fold in folds else folds[-1]


def _validation_members(rest: DataDir, fold: str | None, options: SplitOptions) -> set[tuple[str, str | None]]:
    """The source and fold of whatever validates, among all that does not test."""
    if fold == NO_FOLD:
        return set()
    if fold is not None:
        in_fold = rest.with_members(member for member in rest.members if member.fold == fold)
        if fold in PARTS or options.drop_untrained:
            return {(member.source, fold) for member in in_fold.members}
        # A class that has too few sources for three parts needs them for training.
        trained = {label for clip in rest.clips if clip.fold != fold for label in clip.labels}
        needed = {clip.source for clip in in_fold.clips if not trained.issuperset(clip.labels)}
        if any(clip.source not in needed for clip in in_fold.clips):
            return {(member.source, fold) for member in in_fold.members if member.source not in needed}

    pairs = [(clip.source, label) for clip in rest.clips for label in clip.labels]
    empty = {stretch.source for stretch in rest.examined} - {clip.source for clip in rest.clips}
    pairs += [(source, BACKGROUND) for source in sorted(empty)]
    sources = choose_sources(pairs, options.valid_share or VALID_SHARE, options.seed)
    if not sources:
        raise AclibError("too few source recordings to hold any out for validation; some class needs three or more")
    return {(member.source, member.fold) for member in rest.members if member.source in sources}


def _untrained(data: DataDir, parts: Parts, options: SplitOptions) -> list[str]:
    """The classes that would be tested or validated and not trained, where that is no error.

    Among timed events and tags a class that few recordings hold is usual, and the other classes there are still needed.
    """
    used = {label for part in parts.values() for label in part.classes}
    untrained = sorted(used - set(parts["train"].classes))
    if untrained and data.is_classification and not options.drop_untrained:
        raise AclibError(
            f"no training data would be left for {name_some(untrained)}; "
            "a class needs two or more source recordings, in different folds"
        )
    return untrained
