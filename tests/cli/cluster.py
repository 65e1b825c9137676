"""A real Slurm for the tests' own use: one node that listens only on loopback, or two hosts in namespaces."""

import contextlib
import getpass
import os
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

from waiting import wait_for

SEARCH_PATH = os.environ["PATH"] + ":/usr/sbin"


def obstacle():
    missing = [
        name
        for name in ("slurmctld", "slurmd", "sbatch", "munged")
        if not shutil.which(name, path=SEARCH_PATH)
    ]
    if missing:
        return f"{', '.join(missing)} not installed; `scripts/setup slurm` installs them"
    return None if os.geteuid() == 0 else "Slurm's node daemon needs root"


def free_ports(count):
    with contextlib.ExitStack() as stack:
        return [
            stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)
        ]


class ThisHost:
    name = socket.gethostname().split(".")[0]
    address = "127.0.0.1"

    def words(self, *words):
        return list(map(str, words))


def configuration(home, hosts):
    controller, node = free_ports(2)
    settings = {
        "ClusterName": "tests",
        "SlurmctldHost": f"{hosts[0].name}({hosts[0].address})",
        "SlurmctldPort": controller,
        "SlurmdPort": node,
        "CommunicationParameters": "NoCtldInAddrAny,NoInAddrAny",
        "SlurmUser": getpass.getuser(),
        # A job that is requeued waits for its old credential to expire.
        "AuthInfo": f"socket={home}/munge,cred_expire=5",
        "StateSaveLocation": home / "state",
        "SlurmdSpoolDir": home / "spool-%n",
        "TmpFS": home / "tmp-%n",
        "SlurmctldPidFile": home / "controller.pid",
        "SlurmdPidFile": home / "%n.pid",
        "ProctrackType": "proctrack/linuxproc",
        "SelectType": "select/cons_tres",
        "SchedulerParameters": "sched_interval=1,batch_sched_delay=0",
        "SlurmdParameters": "config_overrides",
        "GresTypes": "gpu",
    }
    lines = [f"{key}={value}" for key, value in settings.items()]
    lines += [f"NodeName={host.name} NodeAddr={host.address} CPUs=16 Gres=gpu:4" for host in hosts]
    return "\n".join([*lines, "PartitionName=all Nodes=ALL Default=YES", ""])


class Cluster:
    def __init__(self, home, login):
        self.login = login
        inherited = {
            key: value for key, value in os.environ.items() if not key.startswith(("SLURM", "SBATCH"))
        }
        self.environment = inherited | {"SLURM_CONF": str(home / "slurm.conf"), "PATH": SEARCH_PATH}

    def __call__(self, *words, **environment):
        result = subprocess.run(
            self.login.words(*words),
            capture_output=True,
            text=True,
            timeout=300,
            env=self.environment | environment,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout.strip()

    def submit(self, *words, **environment):
        return self("sbatch", "--parsable", *words, **environment)

    def field(self, job, name):
        return self("squeue", "--noheader", "--states=all", f"--jobs={job}", f"--Format={name}:1000").split()

    def outcome(self, job):
        """The final state of each of the job's tasks."""
        wait_for(lambda: time.sleep(0.2) or not self("squeue", "--noheader", f"--jobs={job}"), 300)
        return self.field(job, "State")


@contextlib.contextmanager
def running_cluster(hosts=None):
    hosts = list(hosts or [ThisHost()])
    with contextlib.ExitStack() as stack:
        # Not under pytest's directory, since the paths of sockets must be short.
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True)))
        cluster = Cluster(home, hosts[0])
        (home / "slurm.conf").write_text(configuration(home, hosts))
        # Slurm counts a GPU for each device file, and does not open them.
        for number in range(4):
            (home / f"gpu{number}").symlink_to("/dev/null")
        (home / "gres.conf").write_text(f"Name=gpu File={home}/gpu[0-3]\n")
        (home / "key").write_bytes(os.urandom(128))
        (home / "key").chmod(0o600)
        for name in ("state", *(f"{kind}-{host.name}" for kind in ("spool", "tmp") for host in hosts)):
            (home / name).mkdir()
        log = stack.enter_context(open(home / "log", "w"))

        def start(*words):
            daemon = stack.enter_context(
                subprocess.Popen(words, env=cluster.environment, stdout=log, stderr=log)
            )
            stack.callback(daemon.terminate)

        files = {"key-file": "key", "socket": "munge", "pid-file": "munge.pid", "seed-file": "seed"}
        start(
            "munged", "--foreground", "--force", *(f"--{flag}={home / name}" for flag, name in files.items())
        )
        wait_for((home / "munge").exists)
        start(*hosts[0].words("slurmctld", "-D"))
        for host in hosts:
            start(*host.words("slurmd", "-D", "-N", host.name))
        try:
            wait_for(lambda: cluster("sinfo", "--noheader", "--format=%T") == "idle", 60)
        except AssertionError as error:
            raise AssertionError((home / "log").read_text()) from error
        stack.callback(wait_for, lambda: not cluster("squeue", "--noheader"))
        stack.callback(cluster, "scancel", "--partition=all")
        yield cluster
