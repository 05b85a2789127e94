"""Keeps a PostgreSQL database for each Database object."""

import os
import subprocess
from typing import Any

import kopf

DATABASES = ("example.towtank.test", "v1", "databases")


def execute(statement: str, name: str | None) -> None:
    """psql quotes `:"name"` as an identifier."""
    command = ["psql", os.environ["DATABASE_URL"], "--no-psqlrc", "--set=ON_ERROR_STOP=1", f"--set=name={name}"]
    subprocess.run(command, input=statement, text=True, check=True)


@kopf.on.create(*DATABASES)
def create(name: str | None, **_: Any) -> None:
    execute('CREATE DATABASE :"name"', name)


@kopf.on.delete(*DATABASES)
def delete(name: str | None, annotations: kopf.Annotations, **_: Any) -> None:
    if "example.towtank.test/keep" not in annotations:
        execute('DROP DATABASE IF EXISTS :"name"', name)
