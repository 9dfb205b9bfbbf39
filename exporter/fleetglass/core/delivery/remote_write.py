"""Prometheus remote write 1.0: its message and its request."""

from functools import lru_cache
from typing import Any

import cramjam
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from fleetglass.core.delivery.destinations import Route
from fleetglass.core.delivery.http import HttpTransport
from fleetglass.core.delivery.writer import Points, SampleWriter
from fleetglass.core.signals.labels import JOB
from fleetglass.core.signals.metric import Series

# Fields in the order of their numbers. A type that names a message is a list of them.
_SCHEMA = {
    "Label": {"name": "string", "value": "string"},
    "Sample": {"value": "double", "timestamp": "int64"},
    "TimeSeries": {"labels": "Label", "samples": "Sample"},
    "WriteRequest": {"timeseries": "TimeSeries"},
}
_HEADERS = {"content-encoding": "snappy", "x-prometheus-remote-write-version": "0.1.0"}


def _request_class() -> Any:
    file = descriptor_pb2.FileDescriptorProto(name="remote_write.proto", syntax="proto3")
    for message, fields in _SCHEMA.items():
        described = file.message_type.add(name=message)
        for number, (name, kind) in enumerate(fields.items(), 1):
            field = described.field.add(name=name, number=number)
            if kind in _SCHEMA:
                field.type_name, field.label = kind, field.LABEL_REPEATED
            else:
                field.type = getattr(field, f"TYPE_{kind.upper()}")
    described_file = descriptor_pool.DescriptorPool().AddSerializedFile(file.SerializeToString())
    return message_factory.GetMessageClass(described_file.message_types_by_name["WriteRequest"])


WriteRequest = _request_class()


class RemoteWrite(SampleWriter):
    def __init__(self, route: Route, machine: str) -> None:
        super().__init__(route, machine)
        self.transport = HttpTransport(route.endpoint, _HEADERS)
        # The same series are pushed again and again.
        self._labelled = lru_cache(maxsize=8192)(self._encode_labels)

    def _encode_labels(self, series: Series) -> bytes:
        message = WriteRequest().timeseries.add()
        target = {"__name__": series[0].name, "job": JOB, "instance": self._machine}
        for name, value in sorted((target | self.labels(series)).items()):
            message.labels.add(name=name, value=value)
        return bytes(message.SerializeToString())

    def encode(self, points: Points) -> bytes:
        request = WriteRequest()
        for series, samples in points.items():
            message = request.timeseries.add()
            message.MergeFromString(self._labelled(series))
            add = message.samples.add
            for at, number in sorted(samples):
                sample = add()
                sample.timestamp = at
                sample.value = number
        return bytes(cramjam.snappy.compress_raw(request.SerializeToString()))
