"""The baseline: a control plane started by envtest's steps, with no help from towtank."""

import json
import os
import secrets
import socket
import ssl
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from pathlib import Path

CRD = {
    "apiVersion": "apiextensions.k8s.io/v1",
    "kind": "CustomResourceDefinition",
    "metadata": {"name": "things.bench.test"},
    "spec": {
        "group": "bench.test",
        "scope": "Namespaced",
        "names": {"kind": "Thing", "plural": "things"},
        "versions": [
            {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
        ],
    },
}
THING = {"apiVersion": "bench.test/v1", "kind": "Thing", "metadata": {"name": "first"}}


@dataclass(frozen=True)
class Programs:
    etcd: Path
    api_server: Path

    @staticmethod
    def cached(version: str) -> "Programs":
        """The ones that towtank uses for a version such as `v1.34.3`."""
        default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "towtank"
        cache = Path(os.environ.get("TOWTANK_CACHE_DIR") or default)
        server = f"kubernetes-server-{version.removeprefix('v')}-*/kube-apiserver"
        current = f"envtest-etcd-{version.removeprefix('v').rpartition('.')[0]}-*/etcd"
        etcd = os.environ.get("TEST_ASSET_ETCD") or [*cache.glob(current), *cache.glob("etcd-*/etcd")][0]
        return Programs(Path(etcd), max(cache.glob(server)))


@dataclass(frozen=True)
class Recipe:
    poll: float
    key: list[str]
    etcd_flags: list[str]
    api_server_flags: list[str]
    variables: dict[str, str]


STOCK = Recipe(0.1, ["rsa:2048"], [], [], {})
FASTEST = Recipe(
    0.01,
    ["ec", "-pkeyopt", "ec_paramgen_curve:P-256"],
    ["--heartbeat-interval=2", "--election-timeout=20"],
    ["--watch-cache=false", "--enable-priority-and-fairness=false"],
    {"GOGC": "400"},
)


@dataclass(frozen=True)
class Api:
    port: int
    token: str
    trust: ssl.SSLContext

    def status(self, path: str, body: object = None) -> int:
        return status(HTTPSConnection("127.0.0.1", self.port, context=self.trust), path, body, self.token)


def status(connection: HTTPConnection, path: str, body: object = None, token: str = "") -> int:
    """The answer's status code, or 0 without one."""
    headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
    try:
        connection.request("POST" if body else "GET", path, json.dumps(body) if body else None, headers)
        return connection.getresponse().status
    except (OSError, HTTPException):
        return 0
    finally:
        connection.close()


def await_ok(what: str, ask: Callable[[], int], every: float) -> None:
    deadline = time.monotonic() + 120
    while (answer := ask()) != 200:
        if time.monotonic() > deadline:
            raise SystemExit(f"{what} last answered {answer or 'nothing'}")
        time.sleep(every)


def free_ports(count: int) -> list[int]:
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def control_plane(programs: Programs, recipe: Recipe) -> Iterator[Api]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="towtank-bench-")))

        def start(command: list[str]) -> None:
            quiet = subprocess.DEVNULL
            process = subprocess.Popen(command, cwd=folder, env=recipe.variables, stdout=quiet, stderr=quiet)
            stack.callback(process.wait)
            stack.callback(process.kill)

        (client, peer, secure), token = free_ports(3), secrets.token_hex()
        etcd = f"http://127.0.0.1:{client}"
        urls = [f"--listen-client-urls={etcd}", f"--advertise-client-urls={etcd}"]
        urls.append(f"--listen-peer-urls=http://127.0.0.1:{peer}")
        start([str(programs.etcd), "--data-dir=etcd", "--unsafe-no-fsync", *urls, *recipe.etcd_flags])
        subject = ["-subj", "/CN=bench", "-addext", "subjectAltName=IP:127.0.0.1"]
        issue = ["openssl", "req", "-x509", "-nodes", "-keyout", "key", "-out", "crt", *subject, "-newkey", *recipe.key]
        subprocess.run(issue, cwd=folder, check=True, capture_output=True)
        (folder / "tokens").write_text(f"{token},admin,admin,system:masters\n")
        await_ok("etcd", lambda: status(HTTPConnection("127.0.0.1", client), "/health"), recipe.poll)
        start(
            [
                str(programs.api_server),
                f"--etcd-servers={etcd}",
                f"--secure-port={secure}",
                "--bind-address=127.0.0.1",
                "--advertise-address=127.0.0.1",
                "--endpoint-reconciler-type=none",
                "--service-cluster-ip-range=10.0.0.0/24",
                "--authorization-mode=RBAC",
                "--disable-admission-plugins=ServiceAccount",
                "--token-auth-file=tokens",
                "--tls-cert-file=crt",
                "--tls-private-key-file=key",
                "--service-account-issuer=https://bench.test",
                "--service-account-key-file=crt",
                "--service-account-signing-key-file=key",
                *recipe.api_server_flags,
            ]
        )
        yield Api(secure, token, ssl.create_default_context(cafile=folder / "crt"))


def first_custom_object(programs: Programs) -> float:
    """S, in seconds."""
    start = time.monotonic()
    with control_plane(programs, STOCK) as api:
        await_ok("/readyz", lambda: api.status("/readyz"), STOCK.poll)
        if api.status("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", CRD) != 201:
            raise SystemExit("the baseline's CRD was refused")
        await_ok("discovery", lambda: api.status("/apis/bench.test/v1"), STOCK.poll)
        if api.status("/apis/bench.test/v1/namespaces/default/things", THING) != 201:
            raise SystemExit("the baseline's object was refused")
        return time.monotonic() - start


def first_served_request(programs: Programs) -> float:
    """The floor, in seconds: no cold run can be faster."""
    start = time.monotonic()
    with control_plane(programs, FASTEST) as api:
        await_ok("/version", lambda: api.status("/version"), FASTEST.poll)
        return time.monotonic() - start
