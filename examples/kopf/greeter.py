"""Keeps a ConfigMap with the text of each Greeting. kopf's own server answers the admission calls."""

import os
from pathlib import Path
from typing import Any

import kopf
import pykube

GREETINGS = ("example.towtank.test", "v1", "greetings")
WORDS = {"en": "Hello", "fr": "Bonjour"}


@kopf.on.startup()
def configure(settings: kopf.OperatorSettings, **_: Any) -> None:
    certificates = Path(os.environ["CERT_DIR"])
    settings.admission.server = kopf.WebhookServer(
        addr="127.0.0.1",
        port=int(os.environ["WEBHOOK_PORT"]),
        certfile=certificates / "tls.crt",
        pkeyfile=certificates / "tls.key",
    )


@kopf.on.mutate(*GREETINGS, id="default")
def default(spec: kopf.Spec, patch: kopf.Patch, **_: Any) -> None:
    if "language" not in spec:
        patch.spec["language"] = "en"


@kopf.on.validate(*GREETINGS, id="validate")
def validate(spec: kopf.Spec, **_: Any) -> None:
    if spec["language"] not in WORDS:
        raise kopf.AdmissionError(f"cannot greet in {spec['language']}", code=422)


@kopf.on.create(*GREETINGS)
@kopf.on.update(*GREETINGS)
def reconcile(body: kopf.Body, patch: kopf.Patch, **_: Any) -> None:
    text = f"{WORDS[body.spec['language']]}, {body.spec['name']}!"
    manifest = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": body.meta.name}, "data": {"text": text}}
    kopf.adopt(manifest, owner=body)
    config_map = pykube.ConfigMap(pykube.HTTPClient(pykube.KubeConfig.from_env()), manifest)
    if config_map.exists():
        config_map.update()
    else:
        config_map.create()
    patch.status["text"] = text
