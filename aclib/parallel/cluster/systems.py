"""The batch systems, and asking one about our jobs, which dask-jobqueue never does."""

import getpass
import subprocess

CLUSTER_CLASSES = {"slurm": "SLURMCluster", "sge": "SGECluster", "pbs": "PBSCluster"}
# With a user's name, each prints a line for every job of that user, which starts with the job's number.
LISTINGS = {
    "slurm": ("squeue", "--all", "--noheader", "--format=%i", "--user"),
    "sge": ("qstat", "-u"),
    "pbs": ("qstat", "-u"),
}
NEVER_TO_RUN = {"Eqw", "C"}  # still listed: SGE's error state, and Torque's completed one
ANSWER_SECONDS = 60


def have_ended(system: str, identifiers: set[str]) -> bool:
    """A batch system that does not answer may still be running them."""
    try:
        listing = subprocess.run(
            [*LISTINGS[system], getpass.getuser()],
            capture_output=True, text=True, errors="replace", check=True, timeout=ANSWER_SECONDS,
        ).stdout  # fmt: skip
    except (OSError, subprocess.SubprocessError):
        return False
    jobs = filter(None, map(str.split, listing.splitlines()))
    return not any(words[0].split(".")[0] in identifiers and NEVER_TO_RUN.isdisjoint(words) for words in jobs)
