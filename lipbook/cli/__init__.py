"""The `lipbook` command. Each command imports what it needs, so that `--help` is instant."""

import gc
import io
import os
import sys
from typing import Any

import click

from lipbook.cli import book, course, data, experiments, models
from lipbook.cli.stopping import stopping_cleanly

# With Python's usual 700, imports and Sphinx spend a fifth of their time looking for garbage.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000


class Commands(click.Group):
    """Shows bad input as one message, with no traceback."""

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # Apple's Accelerate, the BLAS of newer Macs, can be limited only before NumPy loads it.
        os.environ.setdefault("VECLIB_MAXIMUM_THREADS", "1")
        # Windows would write to a pipe or a file in a code page that has no π and no minus sign.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8", errors=sys.stdout.errors)
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        with stopping_cleanly():
            try:
                return super().__call__(*args, **kwargs)
            finally:
                gc.freeze()  # or Python would search everything for garbage again as it exits

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # as in `lipbook ... | head`; click ends quietly on it
            raise
        except (ValueError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=Commands, context_settings={"max_content_width": 100})
@click.version_option(package_name="lipbook")
def main() -> None:
    """An executable textbook on lipreading with hidden Markov models."""


main.add_command(book.build)
main.add_command(book.run)
main.add_command(book.sweep)
main.add_command(course.init)
main.add_command(course.check)
main.add_command(data.corpus)
main.add_command(data.fetch)
main.add_command(data.cache)
main.add_command(experiments.evaluate)
main.add_command(experiments.record)
main.add_command(models.train)
main.add_command(models.read)
