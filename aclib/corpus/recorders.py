"""Whether a corpus's classes were recorded differently, so that a model could tell them apart by that alone."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from aclib.core.errors import AclibError, name_some
from aclib.core.progress import log
from aclib.corpus.datadir import DataDir

LEAST_RECORDINGS = 3  # of a class, for anything about it to be systematic
EXCEPTIONS_SHARE = 0.1  # of a class's recordings, which may be unlike the rest of it
NARROWER_SHARE = 0.8  # cut-offs that are closer than this are alike
# Every recording's rate is known, but measuring a bandwidth takes time.
MEASURED_PER_CLASS = 10
MOST_CLASSES_MEASURED = 50

Labels = Mapping[str, Sequence[str]]  # by key


def labels_in(source: str) -> Labels:
    """Return the labels of a data directory. Extraction does not need them, so a fault in them does not stop it."""
    path = Path(source, "utt2label")
    if not path.is_file():
        return {}
    from aclib.corpus.label_files import read_tags  # slow to import

    try:
        return read_tags(path)
    except AclibError as error:
        log.warning("%s; so the classes' recorders are not compared", error)
        return {}


class RecorderSurvey:
    """Collects each recording's own sample rate and some recordings' bandwidths, and compares the classes."""

    def __init__(self, data: DataDir, labels: Labels) -> None:
        """`labels` are for the clips that carry none themselves."""
        recordings_of: dict[str, dict[str, None]] = defaultdict(dict)
        for clip in data.clips:
            for label in clip.labels or labels.get(clip.key, ()):
                recordings_of[label][clip.recording] = None
        self._recordings_of = {
            label: list(names) for label, names in sorted(recordings_of.items()) if len(names) >= LEAST_RECORDINGS
        }
        self._rates: dict[str, float] = {}
        self._bandwidths: dict[str, float] = {}

    def recordings_to_measure(self) -> set[str]:
        largest = sorted(self._recordings_of.values(), key=len, reverse=True)[:MOST_CLASSES_MEASURED]
        return {name for names in largest for name in evenly_spread(names, MEASURED_PER_CLASS)}

    def note(self, recording: str, own_rate: int | None, bandwidth: float | None) -> None:
        if own_rate:
            self._rates[recording] = own_rate
        if bandwidth:
            self._bandwidths[recording] = bandwidth

    def warn_of_differences(self) -> None:
        """Give at most one warning: another rate is the plainer cause of another bandwidth."""
        if difference := self._difference(self._rates, lower_share=1):
            what = "sample rate"
        elif difference := self._difference(self._bandwidths, lower_share=NARROWER_SHARE):
            what = "bandwidth"
        else:
            return
        log.warning(
            "the classes differ in %s: %s. A model can learn the recorder in place of the sound, "
            "and its figures are then about the recorder",
            what,
            difference,
        )

    def _difference(self, hertz: Mapping[str, float], lower_share: float) -> str | None:
        """Describe the classes whose values nearly all lie below nearly all of another class's."""
        lowest, highest = {}, {}  # by class, apart from exceptions
        for label, names in self._recordings_of.items():
            values = sorted(hertz[name] for name in names if name in hertz)
            if len(values) >= LEAST_RECORDINGS:
                exceptions = int(EXCEPTIONS_SHARE * len(values))
                lowest[label] = values[exceptions]
                highest[label] = values[-1 - exceptions]
        border = lower_share * max(lowest.values(), default=0)
        low = [label for label in highest if highest[label] < border]
        if not low:
            return None
        low_value = max(highest[label] for label in low)
        high = [label for label in lowest if low_value < lower_share * lowest[label]]
        high_value = min(lowest[label] for label in high)
        return f"up to {low_value:,.0f} Hz in {name_some(low)}, but {high_value:,.0f} Hz or more in {name_some(high)}"


def evenly_spread(names: Sequence[str], most: int) -> list[str]:
    count = min(most, len(names))
    return [names[(2 * number + 1) * len(names) // (2 * count)] for number in range(count)]
