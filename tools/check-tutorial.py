#!/usr/bin/env python3
"""Plays the tutorial's blocks in an empty folder, with the `towtank` and `go` on the PATH.

- A `go` or `yaml` block starts with a comment that names a file, and is written to that file.
- A `diff` block starts with `--- FILE` and `+++ FILE`, and is one hunk that changes that file.
- A `console` block has commands after `$ `, each followed by its output. A command must exit with 0, unless the next
  one is `echo $?` and shows another code. The lines shown must be printed in that order, but for their spacing and
  times. A line `...` stands for lines left out, and no others may be. Where no output is shown, it is not compared.

Any other block is an error. The failure report in the README must be a part of the tutorial's.
"""

import argparse
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Long enough to compile controller-runtime with an empty build cache.
TIMEOUT_SECONDS = 900
GAP = "..."
TIME = re.compile(r"\b\d+(\.\d+)?m?s\b")


class Mismatch(Exception):
    """The page says something that did not happen."""


@dataclass
class Block:
    line: int
    language: str
    text: str


@dataclass
class Command:
    text: str
    shown: list[str] = field(default_factory=list)


def blocks(page: Path) -> Iterator[Block]:
    text = page.read_text()
    for found in re.finditer(r"^```(\w*)\n(.*?)^```$", text, re.MULTILINE | re.DOTALL):
        yield Block(text.count("\n", 0, found.start()) + 1, found[1], found[2])


def commands(block: Block) -> list[Command]:
    found: list[Command] = []
    for line in block.text.splitlines():
        if line.startswith("$ "):
            found.append(Command(line.removeprefix("$ ")))
        elif found:
            found[-1].shown.append(line)
        else:
            raise Mismatch("a console block must start with `$ `")
    return found


def steady(line: str) -> str:
    return " ".join(TIME.sub("<time>", line).split())


def compare(shown: list[str], output: str) -> None:
    printed = (steady(line) for line in output.splitlines() if line.strip())
    may_skip = False
    for line in filter(None, map(steady, shown)):
        if line == GAP:
            may_skip = True
            continue
        if line not in (printed if may_skip else islice(printed, 1)):
            raise Mismatch(f"this line was not printed where the page shows it:\n  {line}\nin:\n{output}")
        may_skip = False
    if not may_skip and (extra := next(printed, None)):
        raise Mismatch(f"this line is not on the page:\n  {extra}\nin:\n{output}")


def run(block: Block, folder: Path) -> None:
    listed = commands(block)
    for command, following in zip(listed, [*listed[1:], Command("")], strict=True):
        if command.text == "echo $?":
            continue
        print(f"$ {command.text}", flush=True)
        done = subprocess.run(
            command.text,
            shell=True,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=TIMEOUT_SECONDS,
            check=False,
        )
        code = int(following.shown[0]) if following.text == "echo $?" else 0
        if done.returncode != code:
            raise Mismatch(f"`{command.text}` exited with {done.returncode}, not {code}:\n{done.stdout}")
        if command.shown:
            compare(command.shown, done.stdout)


def write(block: Block, folder: Path) -> None:
    named = re.match(r"(?://|#) (\S+\.\w+)\n", block.text)
    if not named:
        raise Mismatch("the first line must be a comment that names the file")
    file = folder / named[1]
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(block.text)


def patch(block: Block, folder: Path) -> None:
    named = re.match(r"--- (\S+)\n\+\+\+ \1\n", block.text)
    if not named:
        raise Mismatch("a diff must start with `--- FILE` and `+++ FILE`")
    hunk = block.text[named.end() :].splitlines(keepends=True)
    old, new = ("".join(line[1:] for line in hunk if not line.startswith(sign)) for sign in "+-")
    file = folder / named[1]
    text = file.read_text()
    if text.count(old) != 1:
        raise Mismatch(f"the diff fits {text.count(old)} places in {named[1]}")
    file.write_text(text.replace(old, new))


def check_versions(folder: Path) -> None:
    """With other versions than the kubebuilder example's, CI would compile all dependencies a second time."""
    ours, theirs = (
        set(re.findall(r"^\t(\S+ v\S+)", (module / "go.mod").read_text(), re.MULTILINE))
        for module in (folder, ROOT / "examples/kubebuilder")
    )
    if ours - theirs:
        raise Mismatch(f"examples/kubebuilder does not use {', '.join(sorted(ours - theirs))}")


def check_readme(page: Path) -> None:
    reports = [block for block in blocks(ROOT / "README.md") if "FAILED" in block.text]
    if not reports:
        raise Mismatch("it shows no failure report")
    for report in reports:
        compare([GAP, *report.text.splitlines(), GAP], page.read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("page", nargs="?", type=Path, default=ROOT / "docs/tutorial.md")
    page: Path = parser.parse_args().page
    players = {"console": run, "diff": patch, "go": write, "yaml": write}
    place = "README.md"
    try:
        check_readme(page)
        with tempfile.TemporaryDirectory(prefix="tutorial-") as name:
            folder = Path(name).resolve()
            for block in blocks(page):
                place = f"{page}:{block.line}"
                if block.language not in players:
                    raise Mismatch(f"a `{block.language}` block cannot be played")
                players[block.language](block, folder)
                if "go mod tidy" in block.text:
                    check_versions(folder)
    except (Mismatch, OSError, subprocess.TimeoutExpired) as error:
        sys.exit(f"check-tutorial: {place}: {error}")
    print("check-tutorial: every block did what the page says")


if __name__ == "__main__":
    main()
