"""The program that runs scripts. It reads one JSON job a line, and asks its parent for all the rest.

QuickJS cannot both call Python and keep a time limit, so the limit is an alarm that ends this process.
"""

import signal
import sys
from pathlib import Path

import quickjs


def say(kind: str, text: str) -> None:
    print(kind, text, flush=True)


def call_out(question: str) -> str:
    left, _ = signal.setitimer(signal.ITIMER_REAL, 0)
    say("ask", question)
    answer = sys.stdin.readline()
    signal.setitimer(signal.ITIMER_REAL, left)
    return answer


def main(seconds: float, megabytes: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    context = quickjs.Context()
    context.set_memory_limit(megabytes * 2**20)
    context.add_callable("callOut", call_out)
    run = context.eval(Path(__file__).with_name("globals.js").read_text(encoding="utf-8"))
    while job := sys.stdin.readline():
        signal.setitimer(signal.ITIMER_REAL, seconds)
        outcome = run(job)
        signal.setitimer(signal.ITIMER_REAL, 0)
        say("done", outcome)


if __name__ == "__main__":
    main(float(sys.argv[1]), int(sys.argv[2]))
