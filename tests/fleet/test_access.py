"""Who gets into a fleet, and what a newcomer is told when a part of it is missing."""

import asyncio
import socket
import ssl
import subprocess
import sys
from datetime import timedelta

import pytest
from click.testing import CliRunner

from lab.batches.fleet import certificates, network
from lab.batches.fleet.address import Address
from lab.batches.fleet.certificates import Certificates
from lab.errors import BadInput, Refused
from simlab.cli import main

TASK = "{name: about, app: com.apple.Preferences, steps: [tap: General], check: [visible: About]}"


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "task.yaml").write_text(TASK)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(network, "STARTING_SECONDS", 0.2)
    monkeypatch.setattr("signal.signal", lambda *_: None)
    return tmp_path


def refusal(*arguments):
    result = CliRunner().invoke(main, [str(each) for each in arguments])
    (line,) = result.output.splitlines()
    return result.exit_code, line


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("mac-1.example", "tls://mac-1.example:8786"),
        (" TLS://Mac:9000/ ", "tls://mac:9000"),
        ("tcp://localhost:1", "tcp://127.0.0.1:1"),
        ("tcp://[::1]", "tcp://[::1]:8786"),
    ],
)
def test_an_address_means_tls_unless_it_says_otherwise(written, meant):
    assert str(Address.parse(written)) == meant


@pytest.mark.parametrize("written", ["", ":8786", "http://mac", "inproc://x", "mac:70000", "a..b", "me@mac"])
def test_what_is_no_address_is_refused(written):
    with pytest.raises(BadInput, match="tls://HOST:PORT"):
        Address.parse(written)


@pytest.mark.fault("unsafe-default")
@pytest.mark.parametrize("command", [["scheduler"], ["worker"], ["run", "task.yaml", "--cluster"]])
@pytest.mark.parametrize("host", ["192.0.2.7", "0.0.0.0", "127.0.0.1.invalid"])
def test_plain_tcp_beyond_loopback_is_refused_before_any_socket(project, monkeypatch, command, host):
    for name in ("socket", "getaddrinfo"):
        monkeypatch.delattr(socket, name)

    status, line = refusal(*command, f"tcp://{host}:8786")

    assert status == 2
    assert "needs TLS" in line and "simlab certificates" in line


def test_a_scheduler_does_not_listen_on_every_network(project, monkeypatch):
    monkeypatch.delattr(network, "_Scheduler")
    assert "every network" in refusal("scheduler", "tls://0.0.0.0:0")[1]


@pytest.mark.parametrize("command", [["worker"], ["run", "task.yaml", "--cluster"]])
def test_a_missing_scheduler_gives_one_line_and_a_remedy(project, command):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        status, line = refusal(*command, address)

    assert status == 3
    assert f"`simlab scheduler {address}`" in line


def test_only_the_fleets_own_certificate_gets_in(project, cluster):
    address = Address.parse(cluster.address)

    def greeting(holder):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.check_hostname = False
        context.load_verify_locations(cluster.certificates.authority)
        if holder:
            context.load_cert_chain(holder.certificate, holder.key)
        try:
            with context.wrap_socket(socket.create_connection((host, port), 60)) as connection:
                return connection.recv(8)
        except (ssl.SSLError, ConnectionError):
            return b""

    other = Certificates(project / "other")
    other.make()
    worker = Address.parse(cluster.scheduler.log.read_text().split("Worker at ")[1].split()[0])
    for host, port in ((address.host, address.port), (worker.host, worker.port)):  # noqa: B007
        assert [bool(greeting(each)) for each in (cluster.certificates, other, None)] == [True, False, False]

    run = ["run", "task.yaml", "--cluster"]
    assert "other certificates" in refusal(*run, address, "--tls", other.folder)[1]
    assert "exactly as `simlab scheduler` prints it" in refusal(*run, f"tcp://127.0.0.1:{address.port}")[1]
    assert "There is no ca.pem" in refusal(*run, address, "--tls", project / "absent")[1]


def test_certificates_are_private_never_overwritten_and_checked(project, monkeypatch):
    assert CliRunner().invoke(main, ["certificates", "keys"]).exit_code == 0
    made = Certificates(project / "keys")
    key = made.key.read_bytes()

    assert (made.folder.stat().st_mode & 0o777, made.key.stat().st_mode & 0o777) == (0o700, 0o600)
    assert [b"PRIVATE" in file.read_bytes() for file in sorted(made.folder.iterdir())] == [False, False, True]
    assert refusal("certificates", "keys")[0] == 2
    assert made.key.read_bytes() == key
    (other := Certificates(project / "other")).make()
    other.authority.write_bytes(made.authority.read_bytes())
    with pytest.raises(BadInput, match="different sets"):
        other.check()
    made.key.write_bytes(key[:60])
    with pytest.raises(BadInput, match="damaged"):
        made.check()
    made.key.chmod(0o644)
    with pytest.raises(Refused, match="chmod 600"):
        made.check()

    monkeypatch.setattr(certificates, "LIFE", timedelta(hours=-1))
    (old := Certificates(project / "old")).make()
    with pytest.raises(BadInput, match="expired"):
        old.check()


def test_a_worker_rejoins_a_scheduler_that_comes_back(project):
    from lab.batches.fleet.worker import FleetWorker, offer_of

    nobody, said = Certificates(project), []

    async def joined(times):
        while sum("offers" in line for line in said) < times:
            await asyncio.sleep(0.02)

    async def restart():
        async with network.scheduler_at(Address.parse("tcp://127.0.0.1:0"), nobody, print) as address:
            worker = FleetWorker(offer_of("mac", ["virtual"], 1), said.append)
            serving = asyncio.create_task(worker.serve(address, nobody, 0))
            await joined(1)
        async with network.scheduler_at(address, nobody, print), network.connect_to(address, nobody) as line:
            await joined(2)
            offers = await line.offers()
            serving.cancel()
            await asyncio.wait([serving])
        return offers

    assert len(asyncio.run(restart())) == 1


def test_a_local_batch_needs_no_dask_and_a_fleet_names_the_extra(project):
    (project / "sitecustomize.py").write_text("import sys; sys.modules.update(dask=None, distributed=None)")

    def run(*flags):
        command = ["env", f"PYTHONPATH={project}", sys.executable, "-m", "simlab", "run", "task.yaml", *flags]
        return subprocess.run(command, capture_output=True, text=True)

    local, fleet = run(), run("--cluster", "tcp://127.0.0.1:0")

    assert local.returncode == 0
    assert (fleet.returncode, fleet.stderr.count("\n")) == (2, 1)
    assert "simlab[fleet]" in fleet.stderr
