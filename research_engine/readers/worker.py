"""The process in which readers run: pickled jobs on standard input, replies on standard output."""

import os
import pickle
import signal
import sys
import threading
import time

import psutil

from research_engine.core.errors import UnreadableError
from research_engine.readers import read_bytes

ALIVE = "alive"


def serve() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not mix with the replies
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with, args=(psutil.Process().parent(),), daemon=True).start()

    def reply(value: object) -> None:
        pickle.dump(value, replies)
        replies.flush()

    while True:
        job = pickle.load(sys.stdin.buffer)  # the end of the input ends the process
        try:
            if "numbers" in job:
                from research_engine.readers.pdf_print import print_pages

                reply(print_pages(**job, alive=lambda: reply(ALIVE)))
            else:
                reply(read_bytes(**job, alive=lambda: reply(ALIVE)))
        except UnreadableError as error:
            reply(error)


def _end_with(parent: psutil.Process | None) -> None:
    while parent is None or parent.is_running():
        time.sleep(0.5)
    os._exit(1)


if __name__ == "__main__":
    serve()
