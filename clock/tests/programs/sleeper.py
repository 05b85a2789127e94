"""Waits for an hour in the way that its argument names, and prints the date."""

import asyncio
import select
import sys
import threading
import time
from collections.abc import Callable

HOUR = 3600


def in_a_thread() -> None:
    thread = threading.Thread(target=threading.Event().wait, args=[HOUR])
    thread.start()
    thread.join()


WAYS: dict[str, Callable[[], object]] = {
    "sleep": lambda: time.sleep(HOUR),
    "thread": in_a_thread,
    "asyncio": lambda: asyncio.run(asyncio.sleep(HOUR)),
    "select": lambda: select.select([], [], [], HOUR),
    "poll": lambda: select.poll().poll(HOUR * 1000),
}
print("waiting", flush=True)
WAYS[sys.argv[1]]()
print(int(time.time()))
