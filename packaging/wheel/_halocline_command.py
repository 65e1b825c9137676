"""The binary wheel's `halocline` command. The program lies in the package, beside its libraries."""

import os
import signal
import sys


def main() -> None:
    # Python ignores these, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(os.path.join(os.path.dirname(__file__), "halocline", "bin", "halocline"), sys.argv)
