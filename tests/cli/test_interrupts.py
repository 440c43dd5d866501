import subprocess
import sys
from pathlib import Path

import pytest

from support import ROOT, write

# Starts the program as its script does, with a stand-in for the command.
SCRIPT = """\
import signal, sys, time, types
signal.signal(signal.SIGINT, signal.default_int_handler)

def press():
    signal.raise_signal(signal.SIGINT)

class Finalised:
    def __del__(self):
        press()

def wrap():
    try:
        press()
    except KeyboardInterrupt:
        raise RuntimeError("initialization failed")

def command():
    {command}
    return 0

sys.path.append(sys.argv[1])
sys.modules["runner.cli.main"] = types.SimpleNamespace(main=command)
from runner.__main__ import main
sys.exit(main())
"""
SWALLOWS = "import __main__\ntry:\n    __main__.press()\nexcept BaseException:\n    pass\n"


def run(script):
    done = subprocess.run([sys.executable, "-c", script, ROOT], capture_output=True, text=True, timeout=50)
    return done.returncode, done.stderr


@pytest.mark.parametrize(
    "command",
    [
        "import swallows; time.sleep(60)",
        "import swallows",
        "Finalised(); time.sleep(60)",
        "wrap()",
    ],
)
def test_ctrl_c_is_never_lost_and_gives_no_traceback(command):
    write(".", {"swallows.py": SWALLOWS})
    assert run(SCRIPT.format(command=command)) == (130, "interrupted\n")


def test_ctrl_c_while_the_command_line_is_being_imported():
    script = (
        "import runpy, signal, sys\n"
        "signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "sys.path.append(sys.argv[1]); sys.argv[1:] = ['list']\n"
        "is_import = lambda event, details: event == 'import' and details[0] == 'runner.errors'\n"
        "sys.addaudithook(lambda *call: is_import(*call) and signal.raise_signal(signal.SIGINT))\n"
        "runpy.run_module('runner', run_name='__main__')\n"
    )
    code, message = run(script)
    assert (code, message[:11], message.count("\n")) == (130, "interrupted", 1)


def test_a_second_ctrl_c_does_not_wait_for_an_import():
    write(".", {"slow.py": "from __main__ import press\npress()\npress()\nopen('went_on', 'w')\n"})
    assert run(SCRIPT.format(command="import slow")) == (130, "interrupted\n")
    assert not Path("went_on").exists()


def test_any_other_error_keeps_its_traceback():
    code, message = run(SCRIPT.format(command="1 / 0"))
    assert code == 1
    assert "ZeroDivisionError" in message
