"""The program that runs scripts. It reads one JSON job a line, and asks its parent for all the rest.

QuickJS cannot both call Python and keep a time limit, so the limit is a timer that ends this process.
It counts processor time, so that neither a slow server nor a busy machine uses it up.
"""

import signal
import sys
from pathlib import Path

import quickjs


def say(kind: str, text: str) -> None:
    print(kind, text, flush=True)


def call_out(question: str) -> str:
    say("ask", question)
    return sys.stdin.readline()


def main(seconds: float, megabytes: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    context = quickjs.Context()
    context.set_memory_limit(megabytes * 2**20)
    context.add_callable("callOut", call_out)
    run = context.eval(Path(__file__).with_name("globals.js").read_text(encoding="utf-8"))
    while job := sys.stdin.readline():
        signal.setitimer(signal.ITIMER_PROF, seconds)
        outcome = run(job)
        signal.setitimer(signal.ITIMER_PROF, 0)
        say("done", outcome)


if __name__ == "__main__":
    main(float(sys.argv[1]), int(sys.argv[2]))
