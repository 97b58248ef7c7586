"""Starting a cluster through a batch system, for as long as one command runs."""

import os
import shlex
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from typing import Any

from aclib.cluster import import_extra
from aclib.errors import AclibError
from aclib.progress import log

SYSTEMS = {"slurm": "SLURMCluster", "sge": "SGECluster", "pbs": "PBSCluster"}


def run_with_cluster(
    command: Sequence[str], system: str, jobs: int, host: str | None, settings: Mapping[str, Any]
) -> int:
    """Whoever reaches a scheduler can run code on its workers, so it takes only a certificate made for this run."""
    import_extra("cryptography")
    security = import_extra("distributed").Security.temporary()
    kind = getattr(import_extra("dask_jobqueue"), SYSTEMS[system])
    listening = {"dashboard": False, "dashboard_address": "127.0.0.1:0"} | ({"host": host} if host else {})
    # With TLS a worker listens on every interface, which only other machines need.
    worker_host = ["--host", host] if host and (host == "localhost" or host.startswith("127.")) else []
    with ExitStack() as stack:
        try:
            cluster = stack.enter_context(
                kind(
                    **settings, name="aclib", processes=1, python=shlex.quote(sys.executable), security=security,
                    protocol="tls://", shared_temp_directory=os.getcwd(), scheduler_options=listening,
                    worker_extra_args=["--no-dashboard", "--dashboard-address", "127.0.0.1:0", *worker_host],
                )
            )  # fmt: skip
            stack.callback(_give_up_unsubmitted, cluster)
            # `scale` would submit in the background, where a refusal only reaches Dask's log.
            for _ in range(jobs):
                cluster.worker_spec.update(cluster.new_worker_spec())
            cluster.sync(cluster._correct_state)
        except (OSError, RuntimeError, ValueError) as error:
            raise AclibError(f"cannot start the {system} jobs: {' '.join(str(error).split())}") from None
        log.info("asked %s for %d jobs; the scheduler is at %s", system, jobs, cluster.scheduler_address)
        environment = {
            "ACLIB_SCHEDULER": cluster.scheduler_address,
            "ACLIB_LANES": str(jobs),
            "DASK_DISTRIBUTED__COMM__TLS__CA_FILE": security.tls_ca_file,
            "DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT": security.tls_client_cert,
            "DASK_DISTRIBUTED__COMM__TLS__CLIENT__KEY": security.tls_client_key,
        }
        return subprocess.run(command, env=os.environ | environment, check=False).returncode


def _give_up_unsubmitted(cluster: Any) -> None:
    """Dask asserts on closing that no job is still waiting to be submitted."""
    status = import_extra("distributed").Status
    cluster.worker_spec.clear()
    for job in list(cluster._created):
        if job.status == status.created:
            job.status = status.failed
