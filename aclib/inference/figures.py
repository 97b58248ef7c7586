"""What `aclib plot` reads for each kind of figure."""

import itertools
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from aclib.core.errors import AclibError, concerning
from aclib.corpus.labels import read_labels
from aclib.features.frontend import FrontEndOptions
from aclib.features.logmel import LogMel
from aclib.inference.options import DetectionOptions
from aclib.inference.recognizer import Recognizer
from aclib.io.audio import read_audio
from aclib.io.tables import read_table
from aclib.scoring.embeddings import Embeddings
from aclib.scoring.plots import plot_distances, plot_embeddings
from aclib.scoring.signal_plots import plot_features, plot_timeline


def draw_embeddings(
    tables: Sequence[str], labels: str, titles: Sequence[str], image: Path, allow_commands: bool
) -> None:
    truth = read_labels(labels)
    panels = [Embeddings.read(read_table(table, allow_commands), truth) for table in tables]
    plot_embeddings(panels, titles or [Path(table).stem.strip("-") for table in tables], image)


def draw_distances(table: str, labels: str, image: Path, allow_commands: bool) -> None:
    plot_distances(Embeddings.read(read_table(table, allow_commands), read_labels(labels)), image)


def draw_features(source: str, keys: Sequence[str], image: Path, allow_commands: bool) -> None:
    """Draw these keys, or without any the first."""
    table = read_table(source, allow_commands)
    utterances = list(table.only(keys).utterances if keys else itertools.islice(table.utterances, 1))
    if not utterances:
        raise AclibError(f"{table.name} has no utterances")
    plot_features(table.header, utterances, image)


def draw_timeline(recognizer: Recognizer, audio: str, options: DetectionOptions, image: Path) -> None:
    rate = recognizer.sample_rate
    with concerning(audio):
        samples = np.concatenate(list(read_audio("-" if audio == "-" else Path(audio), rate)))
        posteriors, events = recognizer.rule.timeline([samples], options)
    spectra = LogMel.create(FrontEndOptions(rate)).apply(samples)
    plot_timeline(Path(audio).name, spectra, posteriors, events, recognizer.classes, len(samples) / rate, image)
