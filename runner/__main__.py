"""Starts `ctxbench` and `python -m runner`. All else is imported once Ctrl-C can be caught."""

import gc
import sys


def main() -> int:
    # Importing and loading make millions of objects and few cycles, so frequent collections only cost time.
    gc.set_threshold(200_000)
    try:
        from runner.cli.interrupts import reliable_interrupts

        with reliable_interrupts():
            from runner.cli import main as command_line

            return command_line.main()
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130
    finally:
        # Python would otherwise search everything for cycles as it exits.
        gc.freeze()


if __name__ == "__main__":
    sys.exit(main())
