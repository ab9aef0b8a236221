"""Run with a number, it sends so many tasks."""

import os
import sys
import time

import celery
import redis

app = celery.Celery(broker=os.environ["REDIS_URL"])


@app.task(name="hold")
def hold(number: int) -> None:
    """Notes its start and its end, and lasts until Redis has the key "release:NUMBER"."""
    client = redis.Redis.from_url(os.environ["REDIS_URL"])
    client.rpush("started", f"{number} {os.environ['TASK']}")
    while not client.exists(f"release:{number}"):
        time.sleep(0.1)
    client.rpush("finished", number)


if __name__ == "__main__":
    for number in range(int(sys.argv[1])):
        hold.delay(number)
