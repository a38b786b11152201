"""A Flask app with about a millisecond of templating and JSON in each request."""

import json

from flask import Flask

app = Flask(__name__)
page = app.jinja_env.from_string("{% for row in rows %}<li>{{ row.name }}</li>{% endfor %}")


@app.get("/")
def index() -> str:
    rows = [{"id": n, "name": f"item {n}"} for n in range(200)]
    return page.render(rows=json.loads(json.dumps(rows)))
