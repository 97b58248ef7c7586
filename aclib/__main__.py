"""Where every command starts. It imports next to nothing before it can take a Ctrl-C."""

import gc
import os
import signal
import sys

# Imports make tens of thousands of objects and no garbage. Searching them would take a tenth of a short command.
OBJECTS_BETWEEN_COLLECTIONS = 100_000


def main() -> None:
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        """Unwind, so that temporary files are removed. A scheduler's SIGTERM does so too."""
        received.append(number)
        raise KeyboardInterrupt if number == signal.SIGINT else SystemExit(128 + number)

    def leave_if_stopped() -> None:
        if received:
            os._exit(128 + received[0])  # an ordinary exit would wait for threads that are still decoding

    def on_ignored_error(error: "sys.UnraisableHookArgs") -> None:
        leave_if_stopped()
        sys.__unraisablehook__(error)

    if signal.getsignal(signal.SIGINT) != signal.SIG_IGN:  # as it is for a script's background jobs
        signal.signal(signal.SIGINT, stop)
    signal.signal(signal.SIGTERM, stop)
    sys.unraisablehook = on_ignored_error
    try:
        from aclib.cli.main import run_command

        run_command()
    finally:
        # Whatever the interruption has become by now: a library that is being imported turns it into its own error.
        leave_if_stopped()


if __name__ == "__main__":
    main()
