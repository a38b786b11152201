"""A store on loopback, which can be told to fail."""

import json
import ssl
import threading
import time
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from decoding import read_otlp, read_pyroscope
from harness.played_agent import varints
from opentelemetry.proto.collector.profiles.v1development import profiles_service_pb2

PROTOCOLS = {
    "pyroscope": ("/push.v1.PusherService/Push", read_pyroscope, "service_name", "hostname"),
    "otlp": ("/v1development/profiles", read_otlp, "service.name", "host.name"),
}


class Request(NamedTuple):
    path: str
    headers: object
    body: bytes
    time: float


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        store = self.server.store
        body = self.rfile.read(int(self.headers["Content-Length"]))
        request = Request(self.path, self.headers, body, time.monotonic())
        store.requests.append(request)
        answer = next(store.answers, None) or store.accept(request)
        if answer == "hang":
            store.closing.wait()
        if answer in ("hang", "disconnect"):
            self.close_connection = True
            return
        status, headers, reply = answer
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(reply)}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, *_):
        pass


class Store:
    """`answers` are given before any request is accepted: a status, headers and a body; "hang"; or
    "disconnect". One that is not `listening` refuses connections until `listen`."""

    def __init__(self, protocol, listening=True, certificate=None):
        self.protocol, self.listening = protocol, listening
        self.path, self.read, self.service_key, self.host_key = PROTOCOLS[protocol]
        self.answers, self.closing = iter(()), threading.Event()
        self.requests, self.profiles, self.faults, self.unpacked_bytes = [], [], [], 0
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self.server.store = self
        self.server.server_bind()
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.server.socket = context.wrap_socket(self.server.socket, server_side=True)
        self.place = f"127.0.0.1:{self.server.server_port}"
        self.url = f"{'https' if certificate else 'http'}://{self.place}"

    @property
    def option(self):
        return f"--push-{self.protocol}", self.url

    def listen(self):
        self.listening = True
        self.server.server_activate()
        threading.Thread(target=self.server.serve_forever, args=[0.02], daemon=True).start()

    def __enter__(self):
        if self.listening:
            self.listen()
        return self

    def __exit__(self, *_):
        self.closing.set()
        if self.listening:
            self.server.shutdown()
        self.server.server_close()
        assert not self.faults, self.faults[0]

    def accept(self, request):
        try:
            assert request.path.partition("?")[0].endswith(self.path)
            profiles, size = self.read(request.headers, request.body)
        except Exception:
            self.faults.append(traceback.format_exc())
            return self.failure(400, "invalid")
        self.profiles += profiles
        self.unpacked_bytes += size
        return 200, {}, b""

    def failure(self, status, message="", **headers):
        """An answer as this protocol words it: Connect's JSON, or a google.rpc.Status."""
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        if self.protocol == "pyroscope":
            body = json.dumps({"code": "unknown", "message": message}).encode()
            return status, {"Content-Type": "application/json", **headers}, body
        body = b"\x08\x03\x12" + varints(len(message.encode())) + message.encode()
        return status, {"Content-Type": "application/x-protobuf", **headers}, body

    @staticmethod
    def partial_success(rejected, message):
        partial = {"rejected_profiles": rejected, "error_message": message}
        reply = profiles_service_pb2.ExportProfilesServiceResponse(partial_success=partial)
        return 200, {"Content-Type": "application/x-protobuf"}, reply.SerializeToString()

    def of(self, kind):
        return [profile for profile in self.profiles if profile.type == kind]

    def total(self, kind, line=None, **labels):
        """Over all intervals; for a level, of the last. `line` is a file and a line number."""
        profiles = self.of(kind)[-1:] if kind == "inuse_space" else self.of(kind)
        return sum(
            sample.value
            for profile in profiles
            for sample in profile.samples
            if labels.items() <= sample.labels.items()
            and (not line or (str(line[0]), line[1]) in {(f.file, f.line) for f in sample.frames})
        )

    def seconds(self, kind="cpu", line=None, **labels):
        return self.total(kind, line, **labels) / 1e9
