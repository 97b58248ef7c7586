import importlib.util

import click

from aclib.cli.stage import stage
from aclib.core.errors import AclibError


@stage("export")
@click.argument("model")
@click.argument("target", metavar="OUT.onnx")
def command(model: str, target: str) -> None:
    """Write a network model, with all its steps, as ONNX.

    The input `waveform` is mono float32 within 1, at the metadata's `sample_rate`. The output `posteriors` is
    frames x classes (one row for a CNN), in the order of the metadata's `classes`, a JSON list.

    \b
    Example:
      aclib export final.mdl final.onnx
    """
    from aclib.io.model import read_model

    loaded = read_model(model)
    if not target.lower().endswith(".onnx"):
        raise AclibError(f"{target}: the name must end in .onnx")
    if importlib.util.find_spec("onnx") is None:
        raise AclibError("exporting needs the onnx extra: pip install '.[onnx]' in aclib's checkout")
    from aclib.inference.export.model import export_onnx

    export_onnx(loaded, target)
