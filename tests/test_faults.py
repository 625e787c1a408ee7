"""Real processes that are interrupted, run out of room, or meet a limit."""

import os
import resource
import signal
import subprocess
import sys
import time

import pytest

import semgraft
from semgraft.store.folder import StoredModel

SEMGRAFT = [sys.executable, "-m", "semgraft"]
DEAR = ["train", "dear", "--train", "demo:dev", "--epochs", "4", "--set", "size=16"]


def run(*arguments, limits=(), **options):
    def cap():
        for kind, most in limits:
            resource.setrlimit(kind, (most, most))

    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
    done = subprocess.run([*SEMGRAFT, *map(str, arguments)], preexec_fn=cap, **options)
    assert "Traceback" not in done.stderr and "Exception ignored" not in done.stderr
    return done


def test_ctrl_c_says_how_to_go_on_and_loses_nothing(tmp_path, cli):
    eager = os.environ | {"SEMGRAFT_CHECKPOINT_SECONDS": "0"}
    with subprocess.Popen(
        [*SEMGRAFT, *DEAR, "--out", tmp_path / "cut"],
        env=eager,
        stderr=subprocess.PIPE,
        text=True,
        # A job in a shell's background inherits a deafness to Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as job:
        while not (tmp_path / "cut" / "checkpoint.safetensors").exists() and job.poll() is None:
            time.sleep(0.002)
        job.send_signal(signal.SIGINT)
        message = job.stderr.read()
    assert job.returncode == 130 and "resumes" in message and "Traceback" not in message
    assert "resuming" in cli(*DEAR, "--out", tmp_path / "cut").err
    cli(*DEAR, "--out", tmp_path / "whole")
    cut, whole = (StoredModel(tmp_path / name).manifest.files for name in ("cut", "whole"))
    assert cut == whole


def test_a_full_disk_leaves_no_model_and_the_same_command_mends_it(tmp_path, cli):
    command = "train", "grammar", "--train", "demo:dev", "--out", tmp_path
    done = run(*command, limits=[(resource.RLIMIT_FSIZE, 2000)])
    assert done.returncode == 1 and "Free some space" in done.stderr
    assert (
        not list(tmp_path.glob("*.tmp")) and "not finished" in cli("rules", "--model", tmp_path).err
    )
    assert cli(*command).status == 0 and semgraft.parse("A cat slept.", tmp_path).nodes


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_output_to_a_full_disk_is_a_failure():
    with open("/dev/full", "w") as full:  # noqa: PTH123
        done = run("parse", "A cat slept.", stdout=full)
    assert done.returncode == 1 and "No space" in done.stderr


def test_a_closed_pipe_ends_quietly():
    command = [*SEMGRAFT, "convert", "demo:train", "--to", "mrp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as job:
        assert job.stdout.readline().startswith(b"{")
        job.stdout.close()
        assert job.stderr.read() == b""


def chain(size):
    nodes = ",".join(
        f'{{"id":{at},"anchors":[{{"from":{at},"to":{at + 1}}}]}}' for at in range(size)
    )
    edges = ",".join(f'{{"source":{at},"target":{at + 1}}}' for at in range(size - 1))
    return f'{{"input":"{"a" * size}","tops":[0],"nodes":[{nodes}],"edges":[{edges}]}}'


def conjuncts(size):
    return "cat " * size + "\t" + " AND ".join(f"cat ( x _ {at} )" for at in range(size))


def nested(depth):
    return "say " * depth + "Zoe\t" + "say ( ccomp = " * depth + "Zoe" + " )" * depth


def penman(depth):
    return "".join(f"(v{at} / a :b " for at in range(depth - 1)) + "(z / a" + ")" * depth


def words(size):
    return "".join(f"{at + 1}\ta\t_\t_\t_\t_\t{at}\tdep\t_\t_\n" for at in range(size))


LIMITS = {
    "conjuncts": (conjuncts, 5000, 5001, ["convert", "FILE", "--to", "recogs"]),
    "nesting": (nested, 299, 100_000, ["convert", "FILE", "--to", "cogs"]),
    "Penman": (penman, 200, 50_000, ["convert", "FILE", "--to", "mrp"]),
    "line": (chain, 20_000, 200_000, ["check", "FILE"]),
    "scored graph": (chain, 5000, 20_000, ["score", "FILE", "FILE"]),
    "scored tree": (words, 5000, 50_000, ["score", "FILE", "FILE"]),
}


@pytest.mark.parametrize("name", LIMITS)
def test_a_limit_is_reached_and_passed_within_a_gigabyte_and_a_minute(name, tmp_path):
    make, within, past, command = LIMITS[name]
    caps = [(resource.RLIMIT_AS, 1 << 30), (resource.RLIMIT_CPU, 60)]
    command = [tmp_path / "file" if word == "FILE" else word for word in command]
    (tmp_path / "file").write_text(make(within))
    assert run(*command, limits=caps).returncode == 0
    (tmp_path / "file").write_text(make(past))
    done = run(*command, limits=caps)
    assert done.returncode == 2 and "limit" in done.stderr and len(done.stderr) < 600


@pytest.mark.parametrize(
    ("own", "policy"),
    [({}, "PASSIVE"), ({"OMP_WAIT_POLICY": "ACTIVE"}, "ACTIVE"), ({"GOMP_SPINCOUNT": "9"}, "None")],
)
def test_idle_threads_sleep_unless_the_user_chose_otherwise(own, policy):
    # Libraries read the variables as they load, so what counts is their value at that moment.
    script = """
import os, sys
def watch(event, arguments):
    if event == "import" and arguments[0] == "numpy":
        print(os.environ.get("OMP_WAIT_POLICY"), os.environ.get("OPENBLAS_THREAD_TIMEOUT"))
sys.addaudithook(watch)
import semgraft, numpy
"""
    plain = {k: v for k, v in os.environ.items() if not k.startswith(("OMP_", "OPENBLAS_"))}
    shown = subprocess.check_output([sys.executable, "-c", script], env=plain | own, text=True)
    assert shown.split()[:2] == [policy, "4"]


def test_an_unforeseen_fault_is_one_message_unless_its_traceback_is_asked_for():
    script = "import semgraft.cli as cli; cli.run = lambda _: 1 / 0; cli.main()"
    for asked in ("", "1"):
        options = {"env": os.environ | {"SEMGRAFT_TRACEBACK": asked}, "capture_output": True}
        done = subprocess.run([sys.executable, "-c", script], **options)
        assert done.returncode == 1 and b"ZeroDivisionError" in done.stderr
        assert (b"Traceback" in done.stderr) == bool(asked)


@pytest.mark.parametrize(
    ("call", "library", "switch"),
    [
        ("semgraft.parse('Owls hunt.', 'en-ud')", "onnxruntime", "ORT_DISABLE_TELEMETRY"),
        ("import huggingface_hub", "huggingface_hub", "HF_HUB_DISABLE_TELEMETRY"),
    ],
)
def test_no_library_reports_to_its_maker(call, library, switch, tmp_path):
    script = f"""
import os, sys
def watch(event, arguments):
    if event == "import" and arguments[0] == {library!r}:
        print(os.environ.get({switch!r}))
sys.addaudithook(watch)
import semgraft
{call}
"""
    plain = {k: v for k, v in os.environ.items() if "TELEMETRY" not in k and "XDG" not in k}
    options = {"env": plain | {"HOME": str(tmp_path)}, "text": True}
    assert subprocess.check_output([sys.executable, "-c", script], **options).split()[0] == "1"
    # With its telemetry on, ONNX Runtime keeps an identifier and a queue of events there.
    assert not list(tmp_path.iterdir())
