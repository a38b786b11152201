"""Requests as a store reads them, held to each protocol's rules and to Pyroscope's default limits.

OTLP is read by OpenTelemetry's bindings, and pprof by Google's definition. Pyroscope's envelope
is in no package, so it is read by its field numbers.
"""

import functools
import gzip
import re
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from google.protobuf import descriptor_pb2, empty_pb2, message_factory
from google.protobuf.unknown_fields import UnknownFieldSet
from opentelemetry.proto.collector.profiles.v1development import profiles_service_pb2

PPROF_PROTO = Path("/usr/share/gocode/src/github.com/google/pprof/proto/profile.proto")
MAX_SAMPLES, MAX_DEPTH, MAX_LABELS, MAX_KEY, MAX_VALUE = 16_000, 1000, 30, 1024, 2048
BURST_BYTES = 2 << 20
UNITS = {"cpu": "nanoseconds", "wall": "nanoseconds", "gpu": "nanoseconds"}
PYROSCOPE_TYPES = {
    "process_cpu:cpu:nanoseconds:cpu:nanoseconds",
    "wall:wall:nanoseconds:wall:nanoseconds",
    "memory:alloc_space:bytes:space:bytes",
    "memory:inuse_space:bytes:space:bytes",
    "gpu:gpu:nanoseconds:gpu:nanoseconds",
}


class Frame(NamedTuple):
    file: str
    function: str
    line: int


class Sample(NamedTuple):
    frames: tuple  # The innermost first.
    labels: dict
    value: int


@dataclass
class Received:
    """One profile. `labels` are a series' labels or a resource's attributes."""

    type: str
    labels: dict
    start_ns: int
    duration_ns: int
    samples: list
    pprof: bytes = b""

    def __post_init__(self):
        assert 0 < len(self.samples) <= MAX_SAMPLES
        assert -600 < time.time() - self.start_ns / 1e9 < 3600 and self.duration_ns > 0
        for sample in self.samples:
            assert sample.value > 0 and 0 < len(sample.frames) <= MAX_DEPTH
            assert not sample.labels.keys() & self.labels.keys()
            assert all(0 < len(value.encode()) <= MAX_VALUE for value in sample.labels.values())

    @property
    def total(self):
        return sum(sample.value for sample in self.samples)


def unique(pairs):
    pairs = list(pairs)
    assert len(dict(pairs)) == len(pairs), pairs
    return dict(pairs)


@functools.cache
def pprof_class():
    with tempfile.NamedTemporaryFile() as out:
        words = ["protoc", f"-I{PPROF_PROTO.parent}", f"-o{out.name}", PPROF_PROTO.name]
        subprocess.run(words, check=True)
        files = descriptor_pb2.FileDescriptorSet.FromString(out.read()).file
    return message_factory.GetMessages(files)["perftools.profiles.Profile"]


def fields(message, number):
    found = UnknownFieldSet(empty_pb2.Empty.FromString(message))
    return [field.data for field in found if field.field_number == number]


def read_series(series):
    """Gives the profile, and the size that the rate limiter counts."""
    labels = unique((fields(p, 1)[0].decode(), fields(p, 2)[0].decode()) for p in fields(series, 1))
    (upload,) = fields(series, 2)
    (packed,) = fields(upload, 1)
    plain = gzip.decompress(packed)
    profile = pprof_class().FromString(plain)
    text = list(profile.string_table)
    functions = unique((function.id, function) for function in profile.function)
    mappings = unique((mapping.id, mapping) for mapping in profile.mapping)

    def frame(location):
        (line,) = location.line
        assert mappings[location.mapping_id].has_functions
        function = functions[line.function_id]
        return Frame(text[function.filename], text[function.name], line.line)

    frames = unique((location.id, frame(location)) for location in profile.location)
    assert text[0] == "" and 0 not in functions and 0 not in frames
    samples = [
        Sample(
            tuple(frames[number] for number in sample.location_id),
            unique((text[label.key], text[label.str]) for label in sample.label),
            *sample.value,
        )
        for sample in profile.sample
    ]
    (kind,), period = profile.sample_type, profile.period_type
    parts = [text[index] for index in (kind.type, kind.unit, period.type, period.unit)]
    assert ":".join([labels["__name__"], *parts]) in PYROSCOPE_TYPES
    assert labels["service_name"] and labels["__delta__"] == "false"
    for keys in {frozenset(sample.labels) for sample in samples}:
        assert len(keys | labels.keys()) <= MAX_LABELS
        assert all(re.fullmatch(r"[A-Za-z_]\w*", key, re.ASCII) for key in keys | labels.keys())
    assert all(len(k) <= MAX_KEY and 0 < len(v.encode()) <= MAX_VALUE for k, v in labels.items())
    size = len(plain) + sum(len(f"{key}{value}".encode()) for key, value in labels.items())
    del labels["__name__"], labels["__delta__"]
    times = profile.time_nanos, profile.duration_nanos
    return Received(parts[0], labels, *times, samples, packed), size


def read_pyroscope(headers, body):
    """Gives the profiles, and their size unpacked."""
    assert headers.get_all("Content-Type") == ["application/proto"]
    assert "Content-Encoding" not in headers
    profiles, sizes = zip(*map(read_series, fields(body, 1)))
    assert sum(sizes) <= BURST_BYTES
    return profiles, sum(sizes)


def check_dictionary(tables):
    for field in tables.DESCRIPTOR.fields:
        entries = [
            entry.encode() if isinstance(entry, str) else entry.SerializeToString()
            for entry in getattr(tables, field.name)
        ]
        assert entries[0] == b"" and len(set(entries)) == len(entries), field.name


def read_otlp(headers, body):
    assert headers.get_all("Content-Type") == ["application/x-protobuf"]
    assert headers["Content-Encoding"] == "gzip"
    plain = gzip.decompress(body)
    request = profiles_service_pb2.ExportProfilesServiceRequest.FromString(plain)
    request.DiscardUnknownFields()
    assert request.ByteSize() == len(plain) <= BURST_BYTES
    tables, (resource,) = request.dictionary, request.resource_profiles
    check_dictionary(tables)
    text, frames = list(tables.string_table), [None]
    for location in tables.location_table[1:]:
        (line,) = location.lines
        function = tables.function_table[line.function_index]
        file, name = text[function.filename_strindex], text[function.name_strindex]
        frames.append(Frame(file, name, line.line))
    stacks = [tuple(frames[at] for at in stack.location_indices) for stack in tables.stack_table]
    pairs = [(text[pair.key_strindex], pair.value.string_value) for pair in tables.attribute_table]
    labels = unique((pair.key, pair.value.string_value) for pair in resource.resource.attributes)
    (scope,) = resource.scope_profiles
    assert labels["service.name"] and scope.scope.name == "pytop"
    profiles = []
    for profile in scope.profiles:
        kind = text[profile.sample_type.type_strindex]
        assert text[profile.sample_type.unit_strindex] == UNITS.get(kind, "bytes")
        assert len(profile.profile_id) == 16 and any(profile.profile_id)
        unique(((s.stack_index, *s.attribute_indices), None) for s in profile.samples)
        samples = [
            Sample(
                stacks[s.stack_index], unique(pairs[at] for at in s.attribute_indices), *s.values
            )
            for s in profile.samples
        ]
        times = profile.time_unix_nano, profile.duration_nano
        profiles.append(Received(kind, labels, *times, samples))
    return profiles, len(plain)
