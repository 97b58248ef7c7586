"""Starting a cluster through a batch system, for as long as one command runs."""

import os
import shlex
import signal
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from aclib.core.errors import AclibError
from aclib.core.progress import log
from aclib.parallel.cluster import import_extra
from aclib.parallel.cluster.systems import CLUSTER_CLASSES, have_ended

POLL_SECONDS = 5.0  # how often the batch system is asked, and only while no worker is connected
STOP_SECONDS = 10


def run_with_cluster(
    command: Sequence[str], system: str, jobs: int, host: str | None, settings: Mapping[str, Any]
) -> int:
    """Ask the batch system for so many workers, run the command beside them, and return its exit status."""
    with _certificate() as (cert, key), _cluster(system, host, settings, cert, key) as cluster:
        identifiers = _submit(cluster, system, jobs)
        log.info("asked %s for %d jobs; the scheduler is at %s", system, jobs, cluster.scheduler_address)
        environment = {
            "ACLIB_SCHEDULER": cluster.scheduler_address,
            "ACLIB_LANES": str(jobs),
            "DASK_DISTRIBUTED__COMM__TLS__CA_FILE": os.path.abspath(cert),
            "DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT": os.path.abspath(cert),
            "DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY": os.path.abspath(key),
        }
        with _running(command, os.environ | environment) as process:
            while True:
                with suppress(subprocess.TimeoutExpired):
                    return process.wait(POLL_SECONDS)
                if not cluster.scheduler.workers and have_ended(system, identifiers):
                    raise AclibError(
                        f"every {system} job has failed, been cancelled or run out of --walltime; "
                        f"their messages are in {settings['log_directory']}. Run the same command again to resume"
                    )


@contextmanager
def _certificate() -> Iterator[tuple[str, str]]:
    """Whoever reaches a scheduler can run code on its workers, so it takes only a certificate made for this run.

    The paths are relative and plain, because dask-jobqueue writes them into the job script without quotes.
    """
    import_extra("cryptography")
    made = import_extra("distributed").Security.temporary()
    with tempfile.TemporaryDirectory(prefix=".aclib-cluster-", dir=".") as folder:
        cert, key = (Path(Path(folder).name, name) for name in ("cert.pem", "key.pem"))
        cert.write_text(made.tls_worker_cert)
        key.write_text(made.tls_worker_key)
        yield str(cert), str(key)


@contextmanager
def _cluster(system: str, host: str | None, settings: Mapping[str, Any], cert: str, key: str) -> Iterator[Any]:
    distributed = import_extra("distributed")
    cluster_class = _cluster_class(system)
    files = {
        f"tls_{role}_{kind}": path
        for role in ("client", "scheduler", "worker")
        for kind, path in (("cert", cert), ("key", key))
    }
    private = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    # With TLS a worker listens on every interface, which only other machines need.
    worker_host = ["--host", shlex.quote(host)] if host and (host == "localhost" or host.startswith("127.")) else []
    ours = {
        "name": "aclib",
        "job_cls": _reporting_its_end(cluster_class.job_cls),
        "processes": 1,
        "python": shlex.quote(sys.executable),
        "security": distributed.Security(require_encryption=True, tls_ca_file=cert, **files),
        "scheduler_options": private | ({"host": host} if host else {}),
        "worker_extra_args": ["--no-dashboard", "--dashboard-address", "127.0.0.1:0", *worker_host],
        "job_script_prologue": [*settings["job_script_prologue"], f"cd {shlex.quote(os.getcwd())}"],
    }
    # Without a route to the internet Dask warns, and then rightly takes the host's name.
    with _starting(system), warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        cluster = cluster_class(**{**settings, **ours})
    with cluster:
        yield cluster


def _cluster_class(system: str) -> Any:
    """Importing dask-jobqueue makes a Ctrl-C exit with status 0, so our own handler is put back."""
    handler = signal.getsignal(signal.SIGINT)
    jobqueue = import_extra("dask_jobqueue")
    if signal.getsignal(signal.SIGINT) is not handler:
        signal.signal(signal.SIGINT, handler)
    return getattr(jobqueue, CLUSTER_CLASSES[system])


def _reporting_its_end(job_class: Any) -> Any:
    """On closing, Dask asserts that every job has the status `closed`, which dask-jobqueue never gives its jobs."""

    class Job(job_class):  # type: ignore[misc]
        async def close(self) -> None:
            await super().close()
            self.status = import_extra("distributed").Status.closed

    return Job


def _submit(cluster: Any, system: str, jobs: int) -> set[str]:
    """Return the batch system's numbers for the new jobs."""

    async def start_missing_jobs() -> None:
        await cluster

    # `scale` would submit in the background, where a refusal only reaches Dask's log.
    for _ in range(jobs):
        cluster.worker_spec.update(cluster.new_worker_spec())
    with _starting(system):
        cluster.sync(start_missing_jobs)
    return {job.job_id for job in cluster.workers.values()}


@contextmanager
def _starting(system: str) -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError, ValueError) as error:
        # A refusal quotes the whole command before the batch system's own words.
        cause = " ".join(str(error).rpartition("stderr:")[2].split()) or " ".join(str(error).split())
        raise AclibError(f"cannot start the {system} jobs: {cause}") from None


@contextmanager
def _running(command: Sequence[str], environment: Mapping[str, str]) -> Iterator[subprocess.Popen[bytes]]:
    """A recipe's stages are stopped with it; they would go on waiting for the scheduler."""
    psutil = import_extra("psutil")
    with subprocess.Popen(command, env=environment) as process:
        try:
            yield process
        except BaseException:
            family = []
            with suppress(psutil.NoSuchProcess):
                family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
            for member in family:
                with suppress(psutil.NoSuchProcess):
                    member.terminate()
            for member in psutil.wait_procs(family, STOP_SECONDS)[1]:
                with suppress(psutil.NoSuchProcess):
                    member.kill()
            raise
