"""The application that commands register with, and its handling of messages, errors and signals."""

import gc
import logging
import signal
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any, NoReturn

import typer
from typer.core import TyperGroup

from surfcompare.cli.flags import translate_parameters

_SIGNAL_EXIT_CODE_BASE = 128
# At the default of 2,000, the imports alone start 200 garbage collections, which free next to nothing.
_GC_THRESHOLD = 50_000

logger = logging.getLogger("surfcompare")


class _TranslatingGroup(TyperGroup):
    """Runs a command, and names its flags in place of Python parameters in every log line, warning and error."""

    def invoke(self, ctx: Any) -> Any:
        arguments = list(ctx.args)

        def translate_message(message: str) -> str:
            command = self.commands.get(ctx.invoked_subcommand)
            return translate_parameters(message, command.params if command else [], arguments)

        with _log_to_stderr(translate_message):
            try:
                return super().invoke(ctx)
            except (ValueError, OSError) as error:
                message = translate_message(str(error))
                if message == str(error):
                    raise
                error_type = OSError if isinstance(error, OSError) else ValueError
                raise error_type(message) from error


app = typer.Typer(
    name="surfcompare",
    cls=_TranslatingGroup,
    help="Compare parcellations of brain surfaces.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def main() -> None:
    """Run the command line. Invalid input ends it with one message on standard error and exit code 1."""
    signal.signal(signal.SIGTERM, _raise_system_exit)
    gc.set_threshold(_GC_THRESHOLD)
    try:
        app()
    except (ValueError, OSError) as error:
        sys.exit(f"Error: {error}")
    except MemoryError:
        sys.exit("Error: out of memory. Use fewer threads (--jobs) or a machine with more memory.")
    finally:
        # The garbage collections of the interpreter's shutdown would take a few tenths of a second.
        gc.freeze()


def _raise_system_exit(signal_number: int, _frame: FrameType | None) -> NoReturn:
    """Unwind the stack, so that threads stop and staging directories are removed."""
    raise SystemExit(_SIGNAL_EXIT_CODE_BASE + signal_number)


@contextmanager
def _log_to_stderr(translate_message: Callable[[str], str]) -> Iterator[None]:
    """Print the package's log records and all warnings on standard error, translated."""

    class TranslatingFormatter(logging.Formatter):
        def format(self, record: logging.LogRecord) -> str:
            return translate_message(super().format(record))

    handler, previous_level = logging.StreamHandler(), logger.level
    handler.setFormatter(TranslatingFormatter())
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: logger.warning("Warning: %s", message)
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(previous_level)
