"""Each export in the program that is meant to read it, and the HTML page in a browser."""

import html
import json
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from harness import MB, Profile, about_megabytes, tagged_line
from harness.played_site import write_site
from harness.played_training import write_training

pytestmark = pytest.mark.exports

MARKUP = "</script><img src=x onerror=alert(1)><!--"
JOB = f"""\
import time

def work():
    end = time.thread_time() + 0.5
    while time.thread_time() < end: total = 7 ** 99 % len(str(end))  # @cpu

def churn():
    for _ in range(10):
        bytearray(20 << 20)  # @alloc

work()
churn()
kept = bytearray(30 << 20)  # @live
time.sleep(0.9)  # {MARKUP} # @wait
"""
FLAMEGRAPH = "Devel/NYTProf/flamegraph.pl"


@pytest.fixture(scope="module")
def job(pytop, python, tmp_path_factory):
    """A script whose name has characters that matter to each format, with its outputs beside it."""
    script = tmp_path_factory.mktemp("exports") / 'a;b <i>"é.py'
    script.write_text(JOB)
    outputs = [f"-orun.{end}" for end in ("json", "html", "pb.gz", "folded", "speedscope.json")]
    subprocess.run([pytop, "-q", *outputs, python, script], cwd=script.parent, check=True)
    return script


@pytest.fixture(scope="module")
def figures(job):
    return Profile(job.with_name("run.json"))


def output_of(*words):
    return subprocess.check_output(words, text=True, timeout=120)


@pytest.mark.parametrize(
    ("kind", "unit", "tag", "fields", "scale"),
    [
        ("cpu", "ns", "cpu", ["cpu_s"], 1e9),
        ("wall", "ns", "wait", ["cpu_s", "wait_s"], 1e9),
        ("alloc_space", "B", "alloc", ["alloc_bytes"], 1),
        ("inuse_space", "B", "live", ["live_bytes"], 1),
        ("resident_space", "B", "live", ["resident_bytes"], 1),
        ("at_peak_space", "B", "live", ["at_peak_bytes"], 1),
    ],
)
def test_pprof_shows_each_weight_by_line(job, figures, kind, unit, tag, fields, scale):
    options = ["-top", "-lines", f"-sample_index={kind}", f"-unit={unit}"]
    top = output_of("go", "tool", "pprof", *options, job.with_name("run.pb.gz"))
    (row,) = [row for row in top.splitlines() if row.endswith(f"{job}:{tagged_line(job, tag)}")]
    cumulative = float(row.split()[3].removesuffix(unit))
    truth = sum(figures.total(field, job, tag) for field in fields)
    assert truth > 0
    assert cumulative == pytest.approx(truth * scale)


def test_pprof_has_labels_as_tags_and_not_as_functions(pytop, run, tmp_path):
    run(pytop, "--open", write_site(tmp_path / "site.pytop"), "-o", "site.pb.gz")
    pprof = ["go", "tool", "pprof", "-unit=ms"]
    tags = output_of(*pprof, "-tags", tmp_path / "site.pb.gz")
    assert re.search(r"endpoint: Total 4200(\.0)?ms.*\n +3600(\.0)?ms .*: /books/<int:id>", tags)
    assert re.search(r"template: Total 3100(\.0)?ms.*\n +3000(\.0)?ms .*: books.html", tags)
    top = output_of(*pprof, "-top", "-tagfocus=endpoint=/home", tmp_path / "site.pb.gz")
    rows = [line.split() for line in top.partition("cum%\n")[2].splitlines()]
    own = {row[-1]: row[0] for row in rows}
    assert own == {
        "query": "200ms",
        "render": "100ms",
        "home": "0",
        "dispatch": "0",
        "<module>": "0",
    }


def test_flamegraph_draws_the_folded_stacks(job, figures):
    folders = output_of("perl", "-e", 'print join "\n", @INC').splitlines()
    script = next(path for folder in folders if (path := Path(folder, FLAMEGRAPH)).exists())
    svg = output_of("perl", script, "--countname", "us", job.with_name("run.folded"))
    titles = [title.text for title in ElementTree.fromstring(svg).findall(".//{*}title")]
    pattern = rf"work \(.*\.py:{tagged_line(job, 'cpu')}\) \(([\d,]+) us"
    (amount,) = [found[1] for title in titles if (found := re.match(pattern, title))]
    truth = figures.total("cpu_s", job, "cpu")
    assert int(amount.replace(",", "")) == pytest.approx(truth * 1e6, rel=0.001)


def test_speedscope_matches_its_schema(job, root):
    import jsonschema

    speedscope = Path(output_of(root / "scripts/speedscope", sys.executable).strip())
    schema = json.loads((speedscope / "file-format-schema.json").read_text())
    export = json.loads(job.with_name("run.speedscope.json").read_text())
    jsonschema.validate(export, schema)
    (live,) = [profile for profile in export["profiles"] if profile["name"] == "Live memory"]
    weight, stack = max(zip(live["weights"], live["samples"], strict=True))
    leaf = export["shared"]["frames"][stack[-1]]
    assert (leaf["file"], leaf["line"]) == (str(job), tagged_line(job, "live"))
    assert weight == about_megabytes(30)
    assert live["endValue"] == sum(live["weights"]) > 25 * MB


@pytest.fixture
def browse(job, tmp_path):
    """browse(code) runs a function's body in a page, with no network, and gives its result."""

    def evaluate(code, report=None):
        page = tmp_path / "page.html"
        page.write_text(f"""{(report or job.with_name("run.html")).read_text()}<script>
            const all = (selector) => [...document.querySelectorAll(selector)];
            const texts = (selector) => all(selector).map((element) => element.textContent);
            const named = (selector, text) => all(selector).find((e) => e.textContent === text);
            document.body.textContent = JSON.stringify((() => {{ {code} }})());
        </script>""")
        options = "--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"
        offline = "--host-resolver-rules=MAP * ~NOTFOUND"
        folder = f"--user-data-dir={tmp_path / 'browser'}"
        dom = output_of("chromium", *options, offline, folder, "--dump-dom", page.as_uri())
        return json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))

    return evaluate


def test_the_page_stands_alone_and_keeps_text_as_text(job, browse):
    seen = browse("""return {
        title: document.title,
        source: texts("section[id^=file] td.text"),
        hot: texts("#lines tr.hot td.text"),
        trends: texts("#lines td.trend").join(""),
        foreign: [...all("img, i, [src], link"), ...performance.getEntriesByType("resource")],
        deadLinks: all("a").filter((link) => !document.querySelector(link.hash)).length,
        tinted: all("td").filter((cell) => getComputedStyle(cell).backgroundColor
                                           !== "rgba(0, 0, 0, 0)").length,
    };""")
    assert seen["title"].endswith(str(job))
    assert "\n".join(seen["source"]).startswith(JOB.rstrip())
    assert any("@cpu" in text for text in seen["hot"])
    assert "█" in seen["trends"]
    assert (seen["foreign"], seen["deadLinks"], seen["tinted"]) == ([], 0, 0)


def test_the_page_lists_where_the_gpu_was_idle(browse, pytop, run, tmp_path):
    run(pytop, "--open", write_training(tmp_path / "train.pytop"), "-o", "train.html")
    seen = browse('return [texts("#gpu-idle td"), texts("#lines th")];', tmp_path / "train.html")
    assert seen[0][:3] == ["8.0 s", "train.py:3", "batch = next(loader)"]
    assert {"IDLE%", "GPU MB", "GPU MEM"} <= set(seen[1])


def test_the_pages_columns_sort_and_its_flame_graph_zooms(browse):
    seen = browse("""
        const sortBy = (title) => (named("#lines th", title).click(), texts("#lines td.text"));
        const frame = (name) => all(".flame div").find((e) => e.textContent.startsWith(name));
        const orders = [sortBy("ALLOC%"), sortBy("NET MB"), sortBy("NET MB")];
        named("button", "Wall time").click();
        const before = frame("work").style.width;
        frame("work").click();
        return {orders, widths: [before, frame("work").style.width]};
    """)
    by_allocation, by_net, inverted = seen["orders"]
    assert "@alloc" in by_allocation[0]
    assert "@live" in by_net[0]
    assert "@live" in inverted[-1]
    assert seen["widths"][0] != "100%" == seen["widths"][1]


def test_the_page_has_labels_by_kind(pytop, run, browse, tmp_path):
    run(pytop, "--open", write_site(tmp_path / "site.pytop"), "-o", "site.html")
    code = """
        const rows = () => all("#labels tr").map((row) => [...row.cells].map((c) => c.textContent));
        const first = rows();
        named("#labels button", "25 more").click();
        return {first, added: rows().length - first.length, flame: texts(".flame .label")};
    """
    seen = browse(code, tmp_path / "site.html")
    titles, kind, books = seen["first"][:3]
    assert kind == ["Endpoints"] and seen["added"] == 24
    shown = dict(zip(titles, books, strict=True))
    assert (shown["LABEL"], shown["CPU"], shown["PER CALL"]) == (
        "/books/<int:id>",
        "3.6 s",
        "40 ms",
    )
    assert seen["first"][-1][-1] == "  numpy"
    assert "books.html <template>" in seen["flame"]


def test_the_page_names_what_was_held_at_the_peak(job, figures, browse):
    seen = browse("""return {title: texts("#peak h2, #peak p"), row: texts("#peak td")};""")
    peak = json.loads(job.with_name("run.json").read_text())["totals"]["rss_peak_bytes"] / MB
    assert seen["title"][0].startswith(f"Resident at the peak: {peak:.0f} MB")
    assert "on lines" in seen["title"][1] and "unexplained" in seen["title"][1]
    amount, where, text = seen["row"][:3]
    assert amount == f"{figures.total('at_peak_bytes', job, 'live') / MB:.0f} MB"
    assert where.endswith(f".py:{tagged_line(job, 'live')}") and "@live" in text
