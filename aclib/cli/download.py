from pathlib import Path

import click

from aclib.cli.stage import stage


@stage("download")
@click.option("--md5", help="The sum that the download must have.")
@click.argument("url")
@click.argument("folder", type=click.Path(path_type=Path))
def command(url: str, folder: Path, md5: str | None) -> None:
    """Fetch a zip or tar file and unpack it. Run again, it resumes.

    \b
    Example:
      aclib download https://github.com/karoldvl/ESC-50/archive/master.zip esc50/
    """
    from aclib.corpus.download import download

    download(url, folder, md5)
