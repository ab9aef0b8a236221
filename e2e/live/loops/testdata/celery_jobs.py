import os
import sys

import celery

import journal

app = celery.Celery(broker=os.environ["STORE_URL"])
sleep = app.task(name="sleep")(journal.run)
if "PREFETCH_MULTIPLIER" in os.environ:
    app.conf.worker_prefetch_multiplier = int(os.environ["PREFETCH_MULTIPLIER"])

if sys.argv[1] == "work":
    # Containers have host names of their own, and these processes do not.
    app.worker_main(["worker", "--hostname", f"celery@{os.getpid()}"])
else:
    queue, seconds, *jobs = sys.argv[2:]
    with app.connection_for_write() as connection:
        app.amqp.queues[queue](connection.default_channel).declare()
    for job in jobs:
        journal.note("sent", job)
        sleep.apply_async((job, float(seconds)), queue=queue)
