"""The command line. Its modules import the library only inside a command, so that --help is quick."""

# Nothing more may be imported here: until `main` is running, Ctrl-C prints a traceback.
import sys


def main(words: list[str] | tuple[str, ...] | None = None) -> None:
    """Run one command and exit. Without `words`, be the program: take over its arguments, streams and Ctrl-C."""
    try:
        from constructive.cli import process

        def command() -> int:
            from constructive.cli.app import run

            return run(list(sys.argv[1:] if words is None else words))

        sys.exit(process.as_program(command) if words is None else process.exit_code(command))
    except KeyboardInterrupt:
        sys.exit(130)
