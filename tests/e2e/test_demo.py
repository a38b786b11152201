"""What a new user tries first: the demo, and a Flask app under load."""

import os
import re
import signal
import sys

from harness import Profile, fetch, free_port, is_listening, tagged_line, wait_until


def test_the_demo_points_at_its_five_planted_lines(terminal, root, pytop, python, tmp_path):
    demo = root / "examples/demo_server.py"
    places = {
        tag: f"demo_server.py:{tagged_line(demo, tag)}"
        for tag in ("python", "native", "wait", "copy", "leak")
    }
    output = tmp_path / "demo.json"
    window = terminal(pytop, "--reduced-profile", "-o", output, python, demo, size=(80, 24))
    window.wait_for(
        lambda screen: (
            all(place in screen for place in places.values())
            and screen.is_hot("price * price")
            and re.search(rf"leak at {places['leak']}\b", screen.text)
        )
    )

    os.kill(window.pid, signal.SIGTERM)
    window.wait_for_exit()
    rows = Profile(output).rows(demo)
    leaders = {
        "python_s": "python",
        "native_s": "native",
        "wait_sleep_s": "wait",
        "copy_bytes": "copy",
        "leak_likelihood": "leak",
    }
    for field, tag in leaders.items():
        assert max(rows, key=lambda row: row.get(field, 0))["line"] == tagged_line(demo, tag), field


def test_a_flask_apps_slow_line_turns_red(terminal, program, pytop):
    port = free_port()
    app = program(
        f"""
        from flask import Flask

        app = Flask(__name__)

        @app.get("/quick")
        def quick():
            return "quick answer"

        @app.get("/slow")
        def slow():
            total = 0
            for number in range(300_000):
                total += number * number % 7 + number // 3
            return str(total)

        app.run("127.0.0.1", {port})
        """,
        "app.py",
    )
    window = terminal(pytop, sys.executable, app)
    wait_until(lambda: is_listening(port), "the app")

    def slow_line_is_red_under_load(screen):
        assert fetch(port, "/quick") == "quick answer"
        assert {fetch(port, "/slow") for _ in range(4)} == {"15000449998"}
        return screen.is_hot("total += number")

    screen = window.wait_for(slow_line_is_red_under_load)
    assert "app.py:13" in screen.line("total += number")
    assert not screen.is_hot("quick answer")
