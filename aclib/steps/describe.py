"""What `aclib info` says of an archive, a model or an audio file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from aclib.core.errors import concerning, name_some
from aclib.io import hdf5
from aclib.io.archive import Archive
from aclib.io.media import is_media_name
from aclib.io.model import read_model
from aclib.io.records import StepRecord
from aclib.io.tables import is_archive_path, read_table
from aclib.steps.provenance import Seen


def describe(name: str, allow_commands: bool) -> dict[str, Any]:
    if is_archive_path(name) and is_media_name(name):
        from aclib.io.audio import duration_of, sample_rate_of

        with concerning(name):
            return {
                "type": "audio",
                "seconds": round(duration_of(Path(name)), 6),
                "sample_rate": sample_rate_of(Path(name)),
            }
    if is_archive_path(name) and hdf5.kind_of(name) == hdf5.MODEL:
        model = read_model(name)
        with concerning(name):
            trained = Seen(model.steps).sources
        return {
            "type": "model",
            "input": "audio" if model.takes_audio else f"outside features, {model.steps[0].input_width} values",
            "classes": list(model.classes),
            "sources_trained_on": len(trained),
            "steps": [_describe_step(step) for step in model.steps],
        }
    table = read_table(name, allow_commands)
    if isinstance(table.utterances, Archive):
        lengths = table.utterances.lengths.tolist()
    else:
        lengths = [utterance.length for utterance in table.utterances]
    return {
        "type": "archive",
        "utterances": len(lengths),
        "frames": sum(lengths),
        "width": table.header.width,
        "frame_shift": table.header.frame_shift,
        "columns": list(table.header.columns),
        "steps": [_describe_step(step) for step in table.header.steps],
    }


def as_text(description: Mapping[str, Any]) -> str:
    lines = [
        f"{name.replace('_', ' ')}: {name_some(value, 100) or 'none' if isinstance(value, list) else value}"
        for name, value in description.items()
        if name != "steps"
    ]
    if description.get("steps") == []:
        lines.append("steps: none (outside features)")
    for number, step in enumerate(description.get("steps", ()), 1):
        options = " ".join(
            f"{name}={_option_as_text(value)}"
            for name, value in step["options"].items()
            if name not in ("classes", "architecture") and (value or name == "dct")
        )
        name = step["options"].get("architecture", step["kind"])
        lines.append(f"step {number}: {name}, {step['input_width'] or 'audio'} to {step['output_width']}: {options}")
    return "\n".join(lines)


def _option_as_text(value: Any) -> str:
    """A layer or head becomes its kind, with its options in brackets."""
    if isinstance(value, list):
        return ",".join(map(_option_as_text, value))
    if not isinstance(value, dict):
        return str(value)
    options = [f"{name}={_option_as_text(own)}" for name, own in value.items() if own and name not in ("kind", "name")]
    return f"{value.get('kind', '')}({' '.join(options)})"


def _describe_step(step: StepRecord) -> dict[str, Any]:
    listings = ("fitted", "pretrained", "held_out")
    return step.description() | {"history": {n: value for n, value in step.history.items() if n not in listings}}
