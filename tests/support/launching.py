"""Starts ranks with the launcher of the build's MPI. HALOCLINE_TEST_MPIEXEC names it, and CTest sets that."""

import functools
import os
import subprocess

MPIEXEC = os.environ.get("HALOCLINE_TEST_MPIEXEC", "mpirun")


@functools.cache
def is_mpich():
    return "HYDRA" in subprocess.check_output([MPIEXEC, "--version"], text=True)


def launcher(ranks):
    return [MPIEXEC, *([] if is_mpich() else ["--allow-run-as-root", "--oversubscribe"]), "-np", str(ranks)]
