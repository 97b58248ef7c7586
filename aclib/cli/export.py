import click

from aclib.cli.stage import stage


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
    from aclib.inference.export import export_onnx
    from aclib.io.model import read_model

    export_onnx(read_model(model), target)
