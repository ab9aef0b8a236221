import os
import time


def note(event: str, job: str) -> None:
    with open(os.environ["JOURNAL"], "a") as journal:
        journal.write(f"{event} {job} {time.time()}\n")


def run(job: str, seconds: float) -> None:
    note("start", job)
    time.sleep(seconds)
    note("end", job)
