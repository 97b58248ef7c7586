"""What every stage has: --config, messages on standard error, and errors as one line."""

import logging
import os
import signal
import sys
from collections.abc import Callable
from typing import Any

import click

from aclib.cli.config import apply_option_files
from aclib.core.errors import AclibError

MEMORY_ADVICE = "lower --memory-budget, --batch-size, --nj or the model's size"


class Stage(click.Command):
    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.context_settings.update(help_option_names=["-h", "--help"], max_content_width=100, show_default=True)
        self.params.append(
            click.Option(
                ["--config"],
                metavar="FILE",
                multiple=True,
                is_eager=True,
                expose_value=False,
                callback=apply_option_files,
                help="Options as --name=value lines. Later files, and the command line, take precedence.",
            )
        )

    def invoke(self, ctx: click.Context) -> Any:
        from aclib.io.overwriting import protecting_inputs

        log = logging.getLogger("aclib")
        handler = logging.StreamHandler(sys.stderr)
        handler.setFormatter(logging.Formatter(f"{self.name}: %(message)s"))
        log.handlers, log.propagate = [handler], False
        log.setLevel(logging.INFO)
        try:
            with protecting_inputs():
                super().invoke(ctx)
            sys.stdout.flush()
            return
        except BrokenPipeError:
            _discard_output()  # the consumer has all that it wanted
            return
        except KeyboardInterrupt:
            log.error("interrupted")
            ctx.exit(128 + signal.SIGINT)
        except AclibError as error:
            message = str(error)
        except MemoryError:
            message = f"out of host memory; {MEMORY_ADVICE}"
        except OSError as error:
            message = f"{error.filename}: {error.strerror}" if error.filename else error.strerror or str(error)
        log.error("error: %s", message)
        try:
            sys.stdout.flush()
        except OSError:
            _discard_output()
        ctx.exit(1)


def stage(name: str, **settings: Any) -> Callable[[Callable[..., None]], Stage]:
    return click.command(name, cls=Stage, **settings)


def _discard_output() -> None:
    """Keep Python from complaining at exit about output that it cannot flush."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
