"""An SQS queue, and the events that EventBridge puts there."""

import json
from email.utils import formatdate

from trimtab.kube.codec.times import format_time


def ec2_event(kind, instance, at, **detail):
    return {
        "source": "aws.ec2",
        "detail-type": kind,
        "time": format_time(at),
        "detail": {"instance-id": instance} | detail,
    }


def reclaim(instance, at):
    return ec2_event("EC2 Spot Instance Interruption Warning", instance, at)


def maintenance(instance, start, **detail):
    scheduled = {
        "service": "EC2",
        "eventArn": "arn:aws:health:us-east-1::event/EC2/retirement",
        "eventTypeCategory": "scheduledChange",
        "startTime": formatdate(start, usegmt=True),
        "affectedEntities": [{"entityValue": instance}],
    }
    return {"source": "aws.health", "detail-type": "AWS Health Event", "detail": scheduled | detail}


class Queue:
    def __init__(self, aws, name):
        self._sqs, self.flag = aws.client("sqs"), f"--interruption-queue={name}"
        self.url = self._sqs.create_queue(QueueName=name)["QueueUrl"]

    def send(self, *events):
        for event in events:
            self._sqs.send_message(
                QueueUrl=self.url, MessageBody=event if isinstance(event, str) else json.dumps(event)
            )

    def length(self):
        counts = ["ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible"]
        found = self._sqs.get_queue_attributes(QueueUrl=self.url, AttributeNames=counts)["Attributes"]
        return sum(map(int, found.values()))
