"""Starts `ctxbench` and `python -m runner`. All else is imported once Ctrl-C can be caught."""

import sys


def main() -> int:
    try:
        from runner.cli.interrupts import reliable_interrupts

        with reliable_interrupts():
            from runner.cli import main as command_line

            return command_line.main()
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130


if __name__ == "__main__":
    sys.exit(main())
