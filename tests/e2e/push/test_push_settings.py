"""URLs, labels, credentials and certificates."""

import subprocess
from pathlib import Path

import pytest
from harness import descendants, running, wait_until

pytestmark = pytest.mark.push

SECRET = "s3cr3t-t0k3n"
AUTH = f"Bearer {SECRET}"


@pytest.fixture
def refusal(pytop, run):
    """refusal(*options) is the one line with which pytop declines to launch."""

    def launch(*options, **settings):
        ended = run(pytop, *options, "echo", "ran", **settings)
        assert (ended.returncode, ended.stdout, ended.stderr.count("\n")) == (125, "", 1)
        assert SECRET not in ended.stderr
        return ended.stderr

    return launch


@pytest.mark.parametrize(
    "url",
    ["localhost:4318", "ftp://localhost", "file:///tmp/x", "http://", "http:///path"]
    + ["http://localhost:99999", "http://local host", "http://[::1"],
)
def test_a_bad_url_is_refused(refusal, url):
    assert "bad URL for --push-pyroscope" in refusal("--push-pyroscope", url)


def test_credentials_in_a_url_are_refused(refusal, otlp):
    assert "PYTOP_PUSH_AUTH_FILE" in refusal("--push-otlp", f"http://me:{SECRET}@{otlp.place}")


@pytest.mark.parametrize(
    ("labels", "said"),
    [
        (["zone"], "give KEY=VALUE"),
        (["zone="], "give KEY=VALUE"),
        (["=a"], "bad key"),
        (["1st=a"], "bad key"),
        (["my-zone=a"], "bad key 'my-zone'"),
        (["__name__=a"], "bad key"),
        (["service_name=a"], "use --service"),
        (["zone=a\nb"], "one line of UTF-8"),
        (["zone=\udcff"], "one line of UTF-8"),
        (["zone=" + "a" * 2049], "2048 bytes"),
        (["zone=a", "zone=b"], "twice"),
        ([f"k{number}=a" for number in range(21)], "room for 20 labels"),
    ],
)
def test_a_bad_label_is_refused(refusal, pyroscope, labels, said):
    assert said in refusal(*pyroscope.option, *(f"--push-label={label}" for label in labels))


@pytest.mark.parametrize("option", ["--service=shop", "--push-label=a=b", "--push-interval=1"])
def test_an_option_needs_a_url(refusal, option):
    assert "needs --push-pyroscope or --push-otlp" in refusal(option)


def test_a_second_url_does_not_replace_the_first(refusal, otlp):
    assert "--push-otlp is given twice" in refusal(*otlp.option, *otlp.option)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("OTEL_RESOURCE_ATTRIBUTES", "a=b,c"),
        ("OTEL_RESOURCE_ATTRIBUTES", "a=%FF"),
        ("OTEL_EXPORTER_OTLP_HEADERS", f"Authorization: {AUTH}"),
        ("OTEL_EXPORTER_OTLP_HEADERS", f"Authorization: {AUTH}=="),
        ("OTEL_EXPORTER_OTLP_HEADERS", f"key={SECRET}%0D%0AHost: other"),
        ("OTEL_EXPORTER_OTLP_HEADERS", f"key={SECRET}%00"),
        ("PYTOP_PUSH_AUTH", f"{AUTH}\nHost: other"),
        ("PYTOP_PUSH_AUTH_FILE", AUTH),
        ("PYTOP_PUSH_AUTH_FILE", "."),
        ("PYTOP_SERVICE", " "),
    ],
)
def test_a_bad_variable_is_named_and_not_quoted(refusal, otlp, name, value):
    assert name in refusal(*otlp.option, env={name: value})


def test_nothing_is_sent_without_a_url(pytop, run, python, otlp):
    names = "OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_PROFILES_ENDPOINT", "PYTOP_PUSH_OTLP"
    ended = run(pytop, "-q", python, "-c", "sum(range(10**7))", env=dict.fromkeys(names, otlp.url))
    assert (ended.returncode, otlp.requests) == (0, [])


@pytest.mark.parametrize(
    ("given", "sent"),
    [("/", "{}"), ("/tenant/", "/tenant{}"), ("{}", "{}"), ("/a?key=1", "/a{}?key=1")],
)
def test_the_protocols_path_follows_the_url(push, store, given, sent):
    store.url += given.format(store.path)
    push(store)
    assert store.requests[0].path == sent.format(store.path)


def test_labels_come_from_options_and_from_opentelemetry(push, pyroscope, otlp):
    attributes = "k8s.pod.name = web%2C1 ,app.io/tier=a=b,zone=a,empty=,host.name=node,9=é+,"
    options = *otlp.option, "--push-label=zone=b", "--push-label=git.ref=v1,2=3"
    push(pyroscope, *options, env={"OTEL_RESOURCE_ATTRIBUTES": attributes})
    assert otlp.profiles[0].labels == {
        **{"service.name": "python", "host.name": "node", "k8s.pod.name": "web,1"},
        **{"app.io/tier": "a=b", "zone": "b", "9": "é+", "git.ref": "v1,2=3"},
    }
    assert pyroscope.profiles[0].labels == {
        **{"service_name": "python", "hostname": "node", "k8s_pod_name": "web,1"},
        **{"app_io_tier": "a=b", "zone": "b", "key9": "é+", "git_ref": "v1,2=3"},
    }


def test_the_most_labels_that_are_taken_fit(push, pyroscope):
    assert push(pyroscope, *(f"--push-label=k{n}={'a' * 2048}" for n in range(20))) == ""
    assert len(pyroscope.profiles[0].labels) == 22


@pytest.mark.parametrize("skipped", range(4))
def test_the_nearest_name_of_the_service_wins(push, otlp, skipped):
    variables = [
        ("PYTOP_SERVICE", "1"),
        ("OTEL_SERVICE_NAME", "2"),
        ("OTEL_RESOURCE_ATTRIBUTES", "service.name=3"),
    ]
    push(otlp, *["--service=0"][skipped:], env=dict(variables[max(skipped - 1, 0) :]))
    assert otlp.profiles[0].labels["service.name"] == str(skipped)


def test_each_store_gets_only_its_own_headers(push, pyroscope, otlp):
    settings = {
        "OTEL_EXPORTER_OTLP_HEADERS": "authorization=Basic%20YTpi==, a=1,b=1,content-type=x",
        "OTEL_EXPORTER_OTLP_PROFILES_HEADERS": "B=2",
        "PYTOP_PUSH_PYROSCOPE_HEADERS": "X-Scope-OrgID=team-a",
    }
    push(pyroscope, *otlp.option, env=settings)
    names = "Authorization", "a", "b", "X-Scope-OrgID"
    sent = [[store.requests[0].headers.get_all(n) for n in names] for store in (otlp, pyroscope)]
    assert sent == [[["Basic YTpi=="], ["1"], ["2"], None], [None, None, None, ["team-a"]]]


@pytest.mark.parametrize(
    "text", ["{}", "{}\n", "{}\r\n", "\ufeff{}\r\n\r\n", "  {} \n", "Authorization: {}\n"]
)
def test_a_file_of_credentials_as_people_save_it(push, otlp, tmp_path, text):
    (tmp_path / "auth").write_bytes(text.format(AUTH).encode())
    settings = {"PYTOP_PUSH_AUTH_FILE": "auth", "OTEL_EXPORTER_OTLP_HEADERS": "authorization=old"}
    push(otlp, env=settings)
    assert otlp.requests[0].headers.get_all("Authorization") == [AUTH]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"\n", "is empty"),
        (AUTH.encode("utf-16"), "UTF-16"),
        (f"Bearer\n{SECRET}\n".encode(), "several lines"),
        (b"x" * 20_000, "over 16 KB"),
    ],
    ids=["empty", "utf-16", "lines", "large"],
)
def test_a_bad_file_of_credentials_is_refused(refusal, otlp, tmp_path, content, said):
    (tmp_path / "auth").write_bytes(content)
    assert said in refusal(*otlp.option, env={"PYTOP_PUSH_AUTH_FILE": "auth"})


def test_credentials_are_renewed_and_never_shown(pytop, python, run, store, tmp_path, monkeypatch):
    (tmp_path / "old").write_text(AUTH)
    (tmp_path / "auth").symlink_to("old")
    monkeypatch.setenv("PYTOP_PUSH_AUTH_FILE", "auth")
    store.answers = iter([store.failure(401, f"token {SECRET} has expired")])
    words = [pytop, *store.option, "--push-interval=0.25", "-o", "run.pytop", "-o", "run.json"]
    pipes = dict.fromkeys(["stdin", "stderr"], subprocess.PIPE)
    with running([*words, python, "-c", "open(0).read()"], cwd=tmp_path, **pipes) as process:
        assert b"token ************ has expired" in process.stderr.readline()
        shown = [Path(f"/proc/{pid}/cmdline").read_text() for pid in descendants(process.pid)]
        (tmp_path / "new").write_text("Bearer renewed")
        (tmp_path / "link").symlink_to("new")
        (tmp_path / "link").rename(tmp_path / "auth")
        wait_until(lambda: store.requests[-1].headers["Authorization"] == "Bearer renewed")
        shown.append(process.communicate(b"")[1].decode())
    shown.append((tmp_path / "run.json").read_text())
    shown.append(run(pytop, "--open", "run.pytop", "--format=json", "-o", "-").stdout)
    assert all("has expired" in text for text in shown[-2:])
    assert SECRET not in "".join(shown)


def test_a_child_with_a_clean_environment_gets_no_credentials(push, otlp, tmp_path):
    child = "open('seen', 'wb').write(open('/proc/self/environ', 'rb').read())"
    code = f"import subprocess, sys; subprocess.run([sys.executable, '-c', {child!r}], env={{}})"
    push(otlp, code=code, env={"PYTOP_PUSH_AUTH": AUTH})
    seen = (tmp_path / "seen").read_text()
    assert "PYTOP_SOCKET" in seen and SECRET not in seen
    assert otlp.requests[0].headers["Authorization"] == AUTH


@pytest.fixture
def certificate(run, tmp_path):
    """certificate(name) is a file with a self-signed one and its key."""

    def make(name):
        path = tmp_path / "store.pem"
        key = "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", path
        subject = "-subj", "/CN=store", "-addext", f"subjectAltName={name}"
        made = run("openssl", "req", "-x509", *key, *subject)
        assert made.returncode == 0, made.stderr
        path.write_text(path.read_text() + made.stdout)
        return path

    return make


def test_a_trusted_certificate_is_taken(push, open_store, certificate):
    store = open_store("otlp", certificate=certificate("IP:127.0.0.1"))
    assert push(store, env={"SSL_CERT_FILE": "store.pem"}) == "" and store.profiles


@pytest.mark.parametrize(
    ("name", "settings"),
    [("IP:127.0.0.1", {}), ("DNS:other.invalid", {"SSL_CERT_FILE": "store.pem"})],
    ids=["unknown-issuer", "other-host"],
)
def test_any_other_certificate_gets_nothing(push, open_store, certificate, name, settings):
    store = open_store("otlp", certificate=certificate(name))
    assert "certificate" in push(store, env=settings) and not store.requests


def test_the_certificates_are_found_where_this_system_has_them(
    pytop, python, run, open_store, certificate, namespaces
):
    store = open_store("otlp", certificate=certificate("IP:127.0.0.1"))
    words = pytop, "-q", *store.option, python, "-c", "sum(range(10**7))"
    elsewhere = 'mount -t tmpfs none /etc/ssl && cp store.pem /etc/ssl/"$0" && exec "$@"'
    hide_others = "[ ! -d /etc/pki ] || mount -t tmpfs none /etc/pki; " + elsewhere
    assert "no certificates" in run(*namespaces, "sh", "-c", hide_others, "none", *words).stderr
    assert run(*namespaces, "sh", "-c", hide_others, "ca-bundle.pem", *words).stderr == ""
    assert store.profiles
