"""NIST's Rich Transcription Time Marked files."""

from aclib.core.errors import AclibError, concerning
from aclib.core.progress import log
from aclib.corpus.annotations.annotation import Annotation, AnnotationFile, timed
from aclib.io.text import numbered_lines, parse_seconds

# The field that holds each kind of sound's class: the speaker's name, or the subtype.
LABEL_FIELDS = {"SPEAKER": 7, "NON-SPEECH": 6, "NON-LEX": 6}
OTHER_TYPES = ("SPKR-INFO", "SEGMENT", "NOSCORE", "NO_RT_METADATA", "LEXEME", "FILLER", "EDIT", "IP", "SU", "CB", "A/P")


def read_rttm(file: AnnotationFile) -> list[Annotation]:
    path = file.path
    events, passed_over = [], set()
    for number, line in numbered_lines(file.text):
        fields, place = line.split(";;")[0].split(), f"{path}:{number}"
        if not fields:
            continue
        if (kind := fields[0].upper()) in OTHER_TYPES:
            passed_over.add(kind)
            continue
        with concerning(place):
            if kind not in LABEL_FIELDS or not 8 <= len(fields) <= 10:
                raise AclibError("not an RTTM line: a known type and 8 to 10 fields in all")
            if len(fields) > 8 and not (fields[8] == "<NA>" or fields[8][-1].isdigit()):
                raise AclibError(f"{fields[8]!r} is no confidence; an RTTM label cannot hold spaces")
            onset, duration = (parse_seconds(field.removesuffix("*")) for field in fields[3:5])
        label = fields[LABEL_FIELDS[kind]]
        events.append(timed(place, fields[1], onset, onset + duration, "" if label == "<NA>" else label))
    if passed_over := passed_over - {"SPKR-INFO"}:
        log.info("%s: lines of type %s are not sound events, and are left out", path, ", ".join(sorted(passed_over)))
    return events
