"""A Flask app with one slow endpoint and a leak. docs/tutorial.md finds both."""

from flask import Flask

app = Flask(__name__)
PRODUCTS = [f"product number {n}" for n in range(4000)]
rendered: list[str] = []


def similarity(a: str, b: str) -> int:
    return sum(x == y for x, y in zip(a, b))  # @helper


def best_match(text: str, among: list[str]) -> str:
    return max(among, key=lambda product: similarity(text, product))


@app.get("/search")
def search() -> str:
    return best_match("product number 77", PRODUCTS)  # @slow


@app.get("/related")
def related() -> str:
    return best_match("product number 12", PRODUCTS[:200])  # @fast


@app.get("/page")
def page() -> str:
    html = "<li>a product</li>" * 4000 + str(len(rendered))  # @leak
    rendered.append(html)
    return html
