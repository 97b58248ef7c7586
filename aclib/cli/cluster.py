import sys
from typing import Any

import click

from aclib.cli import options
from aclib.cli.stage import stage


@stage("cluster", context_settings={"allow_interspersed_args": False})
@click.option("--system", type=click.Choice(["slurm", "sge", "pbs"]), required=True, help="The batch system.")
@click.option("--jobs", type=click.IntRange(1, 10_000), default=4, help="Workers to ask for.")
@click.option("--cores", type=options.COUNT, default=4, help="Of each.")
@click.option("--memory", default="8GB", help="Of each.")
@click.option("--walltime", default="04:00:00", help="Of each.")
@click.option("--queue", help="The queue or partition.")
@click.option("--interface", help="The network interface over which the nodes talk, such as ib0.")
@click.option("--host", help="Or the address at which the nodes reach this machine.")
@click.option("--directive", "job_extra_directives", multiple=True, help="For the job script, such as --gres=gpu:1.")
@click.option("--prologue", "job_script_prologue", multiple=True, help="A shell line to run first in each job.")
@click.option("--log-directory", default="cluster-logs", help="For the workers' own messages.")
@click.argument("words", metavar="COMMAND [ARGUMENT]...", nargs=-1, required=True)
def command(words: tuple[str, ...], system: str, jobs: int, host: str | None, **settings: Any) -> None:
    """Start a Dask cluster on Slurm, SGE or PBS, run a command on it, and stop it.

    Stages and recipes under COMMAND find the cluster by themselves.

    \b
    Example:
      aclib cluster --config conf/cluster/slurm.conf extract-feats data/ mfcc.h5
    """
    from aclib.parallel.cluster.queue import run_with_cluster

    lists = {name: list(value) for name, value in settings.items() if isinstance(value, tuple)}
    sys.exit(run_with_cluster(words, system, jobs, host, settings | lists))
