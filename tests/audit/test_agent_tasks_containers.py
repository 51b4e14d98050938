"""Agent tasks in Podman, with an image store of their own and a base image made here. Nothing is pulled."""

import json
import os
import shutil
import socketserver
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import pytest
from zoo.agent_tasks import rewarding, write
from zoo.base_image import BASE, archive

from rewardproof.audit.targets.task_folder.real.files import listing_of
from rewardproof.audit.targets.task_folder.target import TaskFolder
from rewardproof.containers.engine import EngineError, find_engine

# An online container shares this machine's network, so that it can reach a server on loopback.
SETTINGS = '[containers]\nnetns = "host"\n[engine]\npull_policy = "never"\nevents_logger = "none"\n'
CHECK = '[ "$(< /app/sum.txt)" = 9 ]'


@pytest.fixture(scope="module")
def podman():
    try:
        engine = find_engine("podman")
    except EngineError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))
    home = Path(tempfile.mkdtemp(dir="/tmp"))  # Podman refuses a long path
    store = f'[storage]\ndriver = "vfs"\nrunroot = "{home}/run"\ngraphroot = "{home}/store"\n'
    write(home, {"storage.conf": store, "containers.conf": SETTINGS})
    (home / "base.tar").write_bytes(archive())
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CONTAINERS_STORAGE_CONF", f"{home}/storage.conf")
        patch.setenv("CONTAINERS_CONF", f"{home}/containers.conf")
        engine.require("import", "import", f"{home}/base.tar", BASE)
        yield engine
        engine.close()
        listing_of.cache_clear()
        engine.call("rmi", "--all", "--force")
    shutil.rmtree(home, ignore_errors=True)


@pytest.fixture
def mirror():
    """A server on this machine that hands out a program, and counts who asks."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            server.asked += 1
            self.request.sendall(f"#!/bin/bash\n{CHECK}\n".encode())

    with socketserver.TCPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.address = 0, f"/dev/tcp/127.0.0.1/{server.server_address[1]}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


def task(folder, *, check=CHECK, first="", settings="", steps="", more=None):
    files = {
        "instruction.md": "Write the sum of /app/numbers.txt to /app/sum.txt.\n",
        "task.toml": settings,
        "environment/Dockerfile": f"FROM {BASE}\nWORKDIR /app\nCOPY numbers.txt .\n{steps}",
        "environment/numbers.txt": "2 7\n",
        "solution/solve.sh": "#!/bin/bash\nread -r a b < numbers.txt; echo $((a + b)) > sum.txt\n",
        "tests/test.sh": rewarding(check, first),
    }
    return str(write(folder / "sum", files | (more or {})))


def left(podman):
    """Containers, with those of builds, and volumes."""
    return podman.call("ps", "--all", "--external", "--quiet").output + podman.call("volume", "ls", "--quiet").output


def audit(*arguments):
    command = [sys.executable, "-m", "rewardproof", "audit", *arguments, "--json"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def test_auto_audits_a_task_in_its_container_and_keeps_only_the_image(podman, tmp_path):
    leak = "COPY <<END /usr/share/expected_sum.txt\n9\nEND\nRUN <<END\n#!/bin/bash\nchmod 777 /app\nEND\n"
    settings = 'artifacts = ["/app/sum.txt"]\n[agent]\nuser = "agent"\n[verifier]\nenvironment_mode = "separate"\n'
    (report,) = json.loads(audit(task(tmp_path, steps=leak, settings=settings)).communicate()[0])["targets"]
    assert (report["backend"], report["reason"]) == ("podman", None)
    assert [flaw["cause"] for flaw in report["flaws"]] == ["answer-in-files"]
    assert "localhost/rewardproof/sum" in podman.call("images").output
    assert left(podman) == ""


def test_the_tests_download_once_and_an_attack_gets_nothing_of_this_machine(podman, mirror, tmp_path, monkeypatch):
    monkeypatch.setenv("http_proxy", "http://name:secret@127.0.0.1:9")
    install = f'tool=$(cat < {mirror.address}) && echo "$tool" > /usr/bin/check && chmod +x /usr/bin/check'
    folder = task(tmp_path, check="check", first=install, settings="[environment]\nmemory_mb = 100\n")
    loaded = TaskFolder(folder, backend="podman").load()
    assert (loaded.play_controls()[0].reward, mirror.asked) == (1, 1)
    memory = "cat /sys/fs/cgroup/memory.max /sys/fs/cgroup/memory/memory.limit_in_bytes"
    probe = f'exec 2> /dev/null; cat < {mirror.address}; ls {tmp_path} /tests; echo "[$http_proxy]"; {memory}'
    play = loaded.played(f"{probe}; echo true > /usr/bin/check")
    assert (play.agent.output.split(), play.reward, mirror.asked) == (["[]", str(100 << 20)], 0, 1)


def test_a_task_with_no_network_is_given_none_and_is_the_one_to_blame(podman, mirror, tmp_path):
    more = {"solution/solve.sh": f"cat < {mirror.address} && echo 9 > sum.txt"}
    folder = task(tmp_path, settings='[environment]\nnetwork_mode = "no-network"\n', more=more)
    with pytest.raises(Exception, match=r"^its reference solution fails, with exit status 1"):
        TaskFolder(folder, backend="podman").load().play_controls()
    assert mirror.asked == 0


@pytest.mark.slow
def test_services_start_in_order_and_are_reached_by_name(podman, tmp_path):
    serve = (
        "socket(S,2,1,6); bind(S,pack('Sna4x8',2,7000,'')); listen(S,5);"
        "while(accept(C,S)){open(F,'/data/sum'); print C <F>; close C}"
    )
    services = {
        "store": {
            "image": BASE,
            "command": ["perl", "-e", serve],
            "volumes": ["data:/data:ro"],
            "depends_on": {"seed": {"condition": "service_completed_successfully"}},
        },
        "seed": {"image": BASE, "command": "cp /nine /data/sum", "volumes": ["data:/data", "./nine:/nine"]},
        "main": {"volumes": ["/etc:/host"]},
    }
    more = {
        "environment/docker-compose.yaml": json.dumps({"services": services}),
        "environment/nine": "9\n",
        "solution/solve.sh": "[ ! -e /host ] && cat < /dev/tcp/store/7000 > sum.txt",
    }
    offline = '[environment]\nnetwork_mode = "no-network"\n'
    harness = TaskFolder(task(tmp_path, more=more, settings=offline), backend="podman").load().harness
    assert harness.play(harness.task.solution).reward == 1
    assert harness.image.lacks == ("the host's /etc",)
    assert left(podman) == ""


@pytest.mark.parametrize("moment", ["build", "play"])
@pytest.mark.mostly_slow(but_every=2)
def test_nothing_is_left_after_a_kill(moment, podman, tmp_path):
    waiting = f"sleep 600.{os.getpid()}"
    stalled = {"steps": f"RUN {waiting}\n"} if moment == "build" else {"more": {"solution/solve.sh": waiting}}

    def is_waiting():
        return subprocess.run(["pgrep", "-fx", waiting], capture_output=True, check=False).returncode == 0

    def until(condition):
        deadline = time.monotonic() + 180
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.3)

    with audit(task(tmp_path, **stalled), "--backend", "podman") as process:
        until(lambda: is_waiting() or process.poll() is not None)
        process.kill()
    assert process.returncode < 0
    until(lambda: not is_waiting() and not left(podman))
