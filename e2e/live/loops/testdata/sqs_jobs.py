"""A consumer as AWS's guide has it: it takes one message at a time, and deletes it after its job."""

import itertools
import os
import signal
import sys
import threading

import boto3

import journal

sqs = boto3.client("sqs", endpoint_url=os.environ["STORE_URL"])

if sys.argv[1] == "work":
    url = sqs.get_queue_url(QueueName=os.environ["QUEUES"])["QueueUrl"]
    stopping = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    while not stopping.is_set():
        for message in sqs.receive_message(QueueUrl=url, WaitTimeSeconds=5).get("Messages", []):
            job, seconds = message["Body"].split()
            journal.run(job, float(seconds))
            sqs.delete_message(QueueUrl=url, ReceiptHandle=message["ReceiptHandle"])
else:
    queue, seconds, *jobs = sys.argv[2:]
    url = sqs.create_queue(QueueName=queue, Attributes={"VisibilityTimeout": "120"})["QueueUrl"]
    for batch in itertools.batched(jobs, 10):
        for job in batch:
            journal.note("sent", job)
        sqs.send_message_batch(QueueUrl=url, Entries=[{"Id": job, "MessageBody": f"{job} {seconds}"} for job in batch])
