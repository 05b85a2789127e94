"""The controller that README.md describes."""

import base64
import http.client
import json
import os
import re
import socket
import ssl
import subprocess
import time
from pathlib import Path

CONFIG = dict(re.findall(r"([\w-]+): (\S+)", Path(os.environ["KUBECONFIG"]).read_text()))
TLS = ssl.create_default_context(cadata=base64.b64decode(CONFIG["certificate-authority-data"]).decode())


def request(method: str, path: str, body: object = None) -> http.client.HTTPResponse:
    link = http.client.HTTPSConnection(CONFIG["server"].removeprefix("https://"), context=TLS)
    headers = {"Authorization": f"Bearer {CONFIG['token']}", "Content-Type": "application/json"}
    link.request(method, f"/api/v1/{path}", json.dumps(body) if body else None, headers)
    return link.getresponse()


def connect(network: str) -> socket.socket:
    if network == "tcp":
        host, port = os.environ["TCP"].split(":")
        return socket.create_connection((host, int(port)))
    stream = socket.socket(socket.AF_UNIX)
    stream.settimeout(60)
    stream.connect(os.environ["UNIX"])
    return stream


def call(stream: socket.socket, milliseconds: int) -> None:
    stream.sendall(f"{milliseconds:<99}\n".encode())
    stream.recv(1)


def react(namespace: str, habit: str, milliseconds: int) -> None:
    if habit == "computes":
        end = time.monotonic() + milliseconds / 1000
        while time.monotonic() < end:
            pass
    elif habit in ("tcp", "unix"):
        with connect(habit) as stream:
            call(stream, milliseconds)
    elif habit.endswith("-kept"):
        call(KEPT[habit.removesuffix("-kept")], milliseconds)
    elif habit == "tcp-twice":
        call(KEPT["tcp"], 100)
        call(KEPT["tcp"], milliseconds)
    elif habit == "child":
        subprocess.run(["sleep", str(milliseconds / 1000)], check=True)
    elif habit == "warns":
        for turn, kind in enumerate(["Normal"] * 10 + ["Warning"]):
            time.sleep(0.04)
            event = {"metadata": {"name": f"e{turn}"}, "involvedObject": {"namespace": namespace}, "type": kind}
            request("POST", f"namespaces/{namespace}/events", event).read()
        return
    elif habit == "idles":
        call(KEPT["tcp"], 0)
        return
    request("POST", f"namespaces/{namespace}/configmaps", {"metadata": {"name": "result"}}).read()


KEPT = {network: connect(network) for network in ("tcp", "unix")}
for line in request("GET", "configmaps?watch=1&labelSelector=role%3Dsource"):
    seen = json.loads(line)
    if seen["type"] == "ADDED":
        source = seen["object"]
        react(source["metadata"]["namespace"], source["data"]["habit"], int(source["data"]["ms"]))
