"""An OTLP/HTTP receiver with scripted responses. It decodes requests with OpenTelemetry's message classes."""

import gzip
import threading
import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest

from harness.process import wait_until


def get_attributes(message: Any) -> dict[str, Any]:
    return {item.key: getattr(item.value, item.value.WhichOneof("value")) for item in message.attributes}


def get_data(metric: Any) -> Any:
    return getattr(metric, metric.WhichOneof("data"))


class ExportRequest:
    def __init__(self, path: str, body: bytes) -> None:
        self.path = path
        self.arrival_time = time.monotonic()
        (batch,) = ExportMetricsServiceRequest.FromString(body).resource_metrics
        self.resource = get_attributes(batch.resource)
        self.metrics = {metric.name: metric for scope in batch.scope_metrics for metric in scope.metrics}

    @property
    def collection_time(self) -> int:
        return int(self.get_points("jvm.cpu.time")[0].time_unix_nano)

    def get_points(self, name: str) -> list[Any]:
        return list(get_data(self.metrics[name]).data_points) if name in self.metrics else []

    def get_values(self, name: str) -> dict[frozenset[tuple[str, Any]], float]:
        return {frozenset(get_attributes(p).items()): p.as_int or p.as_double for p in self.get_points(name)}

    @property
    def schemas(self) -> dict[str, object]:
        """Each metric's unit, type, temporality, attribute types and bucket bounds."""
        return {
            name: (
                metric.unit,
                metric.WhichOneof("data"),
                [
                    getattr(get_data(metric), field_name, None)
                    for field_name in ("aggregation_temporality", "is_monotonic")
                ],
                {(key, type(value)) for point in self.get_points(name) for key, value in get_attributes(point).items()},
                {
                    tuple(p.explicit_bounds) if metric.HasField("histogram") else p.WhichOneof("value")
                    for p in self.get_points(name)
                },
            )
            for name, metric in self.metrics.items()
        }


class LogRequest:
    def __init__(self, body: bytes) -> None:
        (batch,) = ExportLogsServiceRequest.FromString(body).resource_logs
        self.resource = get_attributes(batch.resource)
        (self.record,) = batch.scope_logs[0].log_records
        self.attributes = get_attributes(self.record)


@dataclass(frozen=True)
class ScriptedResponse:
    """If `status` is None, the receiver never responds."""

    status: int | None = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes = b""


class Receiver:
    """Sends `responses` to metrics and `log_responses` to logs, in order, then status 200."""

    def __init__(
        self, responses: Iterable[ScriptedResponse] = (), port: int = 0, log_responses: Iterable[ScriptedResponse] = ()
    ) -> None:
        self.logs: list[LogRequest] = []
        self.received: list[ExportRequest] = []
        self.accepted: list[ExportRequest] = []
        self._closed = threading.Event()
        script, log_script = iter(responses), iter(log_responses)
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                assert self.headers["Content-Type"] == "application/x-protobuf"
                body = self.rfile.read(int(self.headers["Content-Length"]))
                body = gzip.decompress(body) if self.headers["Content-Encoding"] == "gzip" else body
                if self.path.endswith("/v1/logs"):
                    response = next(log_script, ScriptedResponse())
                    receiver.logs.append(LogRequest(body))
                else:
                    response = next(script, ScriptedResponse())
                    receiver.received.append(request := ExportRequest(self.path, body))
                    if response.status == 200:
                        receiver.accepted.append(request)
                if response.status is None:
                    receiver._closed.wait()
                    return
                self.send_response(response.status)
                for name, value in {"Content-Length": str(len(response.body)), **response.headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(response.body)

        self._server = ThreadingHTTPServer(("127.0.0.1", port), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._server.shutdown()
        self._server.server_close()

    def wait_for_accepted(self, count: int) -> list[ExportRequest]:
        return wait_until(
            lambda: self.accepted[:] if len(self.accepted) >= count else None, f"{count} accepted OTLP requests"
        )
