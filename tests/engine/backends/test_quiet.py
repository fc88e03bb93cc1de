"""A run keeps to loopback, leaves the home folder alone, and takes its processes with it."""

import ipaddress
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pytest

from tests.engine.backends.three_nodes import HIDING, can_hide

PARTYSIM = Path(sys.executable).with_name("partysim")

# Loaded by every Python process of the run. It refuses before the call is made.
GUARD = """
import os, sys

def guard(event, arguments):
    if event == "open" and "_ray_pkg" in str(arguments[0]):
        host = "a pack of the working directory, which can fill the disk,"
    elif event in ("socket.connect", "socket.bind", "socket.sendto"):
        host = arguments[1][0] if isinstance(arguments[1], tuple) else "localhost"
    elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
        host = arguments[0]
    else:
        return
    if host not in ("127.0.0.1", "::1", "localhost"):
        with open(os.environ["GUARD_LOG"], "a") as log:
            print("refused", event, host, sys.argv[:1], file=log)
        raise PermissionError(f"{host} is not loopback")

sys.addaudithook(guard)
with open(os.environ["GUARD_LOG"], "a") as log:
    print("guarding", file=log)
"""

STORY = """
import os, time
from pathlib import Path
from engine import scenario

async def party(me):
    Path("started").touch()
    while not Path("go on").exists():
        time.sleep(0.05)
    return os.environ["RAY_USAGE_STATS_ENABLED"]

@scenario
def story(script):
    script.party("party", party)
    return script.play()
"""


def processes_of(log):
    """By their environment, which also finds any that lost their parent."""
    everyone = psutil.process_iter(["environ", "status"])
    return [
        process
        for process in everyone
        if (process.info["environ"] or {}).get("GUARD_LOG") == str(log)
        and process.info["status"] != psutil.STATUS_ZOMBIE
    ]


def wait_until(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.1)
    pytest.fail("it never came to that")


@pytest.fixture
def surroundings(tmp_path):
    """A home, a working directory, the guard's log, and an environment that uses them."""
    home, work, hooks, log = (tmp_path / name for name in ("home", "work", "hooks", "log"))
    for folder in (home, work, hooks):
        folder.mkdir()
    (hooks / "sitecustomize.py").write_text(GUARD)
    (work / "story.py").write_text(STORY)
    # Whatever quiets Ray around this test must not stand in for the product.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    environment |= {"HOME": str(home), "PYTHONPATH": str(hooks), "GUARD_LOG": str(log)}
    return home, work, log, environment


@pytest.mark.parametrize(
    "ending",
    [
        "by itself",
        pytest.param("Ctrl-C", marks=pytest.mark.slow),
        pytest.param("Ctrl-C while starting", marks=pytest.mark.slow),
        pytest.param("SIGTERM", marks=pytest.mark.slow),
    ],
)
def test_a_run_on_ray_is_quiet(surroundings, ending):
    home, work, log, environment = surroundings
    (work / "engine.py").write_text("raise SystemExit('the user\\'s own engine.py was imported')")
    command = [PARTYSIM, "run", "story.py", "--out", "out"]
    with subprocess.Popen(
        command,
        cwd=work,
        env=environment,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as driver:
        try:
            if ending == "Ctrl-C while starting":
                wait_until(lambda: any(p.name() == "gcs_server" for p in processes_of(log)))
            else:
                wait_until(lambda: (work / "started").exists() or driver.poll() is not None)
            family = psutil.Process(driver.pid).children(recursive=True)
            pids = {driver.pid, *(process.pid for process in family)}
            sockets = [each for each in psutil.net_connections() if each.pid in pids]
            if ending == "by itself":
                (work / "go on").touch()
            elif ending == "SIGTERM":
                driver.terminate()
            else:
                os.killpg(driver.pid, signal.SIGINT)
            errors = driver.communicate(timeout=120)[1]
        finally:
            driver.kill()

    record = json.loads((work / "out/run.json").read_text())
    if ending == "by itself":
        assert (driver.returncode, record["result"]) == (0, {"party": "0"})
        assert len(sockets) > 3
        assert log.read_text().count("guarding") > 2
    else:
        assert (driver.returncode, record["status"]) == (130, "interrupted")
    assert all(line.startswith("Playing") for line in errors.split("\n") if line.strip()), errors
    assert "refused" not in log.read_text()
    for address in (end.ip for each in sockets for end in (each.laddr, each.raddr) if end):
        assert ipaddress.ip_address(address.removeprefix("::ffff:")).is_loopback, address
    assert {path.name for path in home.iterdir()} <= {".cache"}
    assert not [p for p in family if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]
    assert not processes_of(log)


def finish(surroundings, command):
    _, work, log, environment = surroundings
    (work / "go on").touch()
    done = subprocess.run(
        command, cwd=work, env=environment, capture_output=True, text=True, timeout=120
    )
    assert "refused" not in log.read_text()
    assert done.returncode == 0, done.stdout + done.stderr
    assert not processes_of(log)
    return done.stdout


@pytest.mark.slow
def test_it_is_quiet_after_import_ray_and_leaves_ray_as_it_was(surroundings):
    # Ray looks for its public address in C++, which the audit hook would not see.
    program = (
        "import sys, ray, engine\n"
        "look = lambda *_: sys.audit('socket.connect', None, ('a public address', 53))\n"
        "ray._private.services.node_ip_address_from_perspective = look\n"
        "print(engine.run('story.py')['status'])\n"
        "print(ray._private.ray_constants.RAY_ENABLE_UV_RUN_RUNTIME_ENV)"
    )
    assert finish(surroundings, [sys.executable, "-c", program]).split() == ["ok", "True"]


@pytest.mark.slow
def test_it_runs_under_uv_run(surroundings):
    """Ray knows uv by the command line of a parent process."""
    (surroundings[1] / "run").write_text('"$@"; exit $?')
    command = ["bash", "-c", 'exec -a uv bash run "$@"', "-", PARTYSIM, "run", "story.py"]
    assert "story: ok" in finish(surroundings, command)


@pytest.mark.slow
def test_it_runs_when_installed_in_the_home_folder(surroundings):
    environment, python = surroundings[3], sys._base_executable
    environment.pop("PYTHONUSERBASE", None)
    ask = [python, "-m", "site", "--user-site"]
    packages = Path(subprocess.check_output(ask, env=environment, text=True).strip())
    packages.mkdir(parents=True)
    (packages / "all.pth").write_text("\n".join(sys.path))
    assert "story: ok" in finish(surroundings, [python, PARTYSIM, "run", "story.py"])


@pytest.mark.slow
def test_it_runs_inside_a_ray_job(surroundings):
    job = {"runtime_env": {"working_dir": "gcs://_ray_pkg_0123456789abcdef.zip"}, "metadata": {}}
    surroundings[3].update(RAY_JOB_CONFIG_JSON_ENV_VAR=json.dumps(job), RAY_ADDRESS="127.0.0.1:9")
    assert "story: ok" in finish(surroundings, [PARTYSIM, "run", "story.py"])


@pytest.mark.slow
@pytest.mark.parametrize(
    "quota",
    [
        "echo 50000 100000 > cpu.max",
        "mkdir cpu; echo 50000 > cpu/cpu.cfs_quota_us; echo 100000 > cpu/cpu.cfs_period_us",
    ],
    ids=["cgroup v2", "cgroup v1"],
)
def test_workers_follow_a_cpu_quota(surroundings, quota):
    if not can_hide("/sys/fs/cgroup") or len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two cores, and root for a mount namespace")
    program = (
        "import engine\n"
        "async def device(me):\n"
        "    import ray\n"
        "    return ray.cluster_resources()['CPU']\n"
        "@engine.scenario\n"
        "def story(script):\n"
        "    script.crowd('device', device, 8)\n"
        "    return script.play()['device-0']\n"
        "record = engine.run(story)\n"
        "print(record['result'], len(record['parties']['device']['actors']))"
    )
    limited = ["sh", "-c", f'(cd /sys/fs/cgroup; {quota}) && exec "$@"', "-"]
    command = [*HIDING, "/sys/fs/cgroup", *limited, sys.executable, "-c", program]
    assert finish(surroundings, command).split() == ["1.0", "1"]


@pytest.mark.slow
def test_a_full_temporary_folder_is_named(surroundings):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        if not can_hide(folder):
            pytest.skip("needs root for a mount namespace")
        surroundings[3]["TMPDIR"] = folder
        tiny = ["sh", "-c", 'mount -t tmpfs -o size=8k none "$TMPDIR" && exec "$@"', "-"]
        program = "import engine; print(engine.run('story.py')['reason'])"
        reason = finish(surroundings, ["unshare", "--mount", *tiny, sys.executable, "-c", program])
    assert reason.startswith(f"Ray did not start: the disk of {folder} is full.")


STUCK = """
import os, signal, sys, time
import psutil, ray, engine
from ray._private.node import Node

start = Node.start_raylet

def start_and_hang(node, *arguments, **options):
    start(node, *arguments, **options)
    if sys.argv[1] == "fails":
        raise RuntimeError("No luck.")
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(600)

signal.signal(signal.SIGINT, signal.default_int_handler)
Node.start_raylet = start_and_hang
try:
    print(engine.run("story.py")["reason"])
except KeyboardInterrupt:
    print("interrupted")
print(psutil.Process().children(recursive=True))
Node.start_raylet = start
print(engine.run("story.py")["status"])
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    ("start", "said"),
    [
        ("hangs", "interrupted"),
        ("fails", "Ray did not start: No luck. --backend local does without it."),
    ],
)
def test_a_start_that_is_cut_short_leaves_no_process_and_the_next_works(surroundings, start, said):
    output = finish(surroundings, [sys.executable, "-c", STUCK, start])
    assert output.splitlines() == [said, "[]", "ok"]
