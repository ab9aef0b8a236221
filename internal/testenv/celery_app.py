"""Run with arguments, it sends tasks: their number, then the options of apply_async as JSON, and so on."""

import json
import math
import os
import pathlib
import sys
import time

import celery

app = celery.Celery(broker=os.environ["BROKER_URL"])
app.conf.update(json.loads(os.environ["SETTINGS"]))


@app.task(name="hold", bind=True)
def hold(task: celery.Task, seconds: float = math.inf) -> None:
    """Lasts so long, or until the file "release" exists."""
    pathlib.Path(f"started-{task.request.id}").touch()
    end = time.monotonic() + seconds
    while time.monotonic() < end and not os.path.exists("release"):
        time.sleep(0.2)


if __name__ == "__main__":
    for count, options in zip(sys.argv[1::2], sys.argv[2::2]):
        for _ in range(int(count)):
            hold.apply_async(**json.loads(options))
