"""On whole jobs of the data tools, the lines explain the kernel's peak."""

import json
import sys

import pytest
from harness import MB

pytestmark = pytest.mark.software

JOBS = {
    "pandas": """
        import numpy as np, pandas as pd
        rows = np.arange(6_000_000)
        sales = pd.DataFrame({"shop": rows % 5000, "amount": rows * 0.5, "note": "paid by card"})
        shops = pd.DataFrame({"shop": range(5000), "town": [f"town {i % 70}" for i in range(5000)]})
        joined = sales.merge(shops, on="shop").sort_values("amount", ascending=False)
        joined.groupby("town")["amount"].mean()
    """,
    "polars": """
        import polars as pl
        row = pl.int_range(12_000_000)
        sales = pl.select(shop=row % 5000, amount=row * 0.5, note=(row % 999).cast(pl.String))
        shops = pl.select(shop=pl.int_range(5000), town=pl.int_range(5000) % 70)
        joined = sales.join(shops, on="shop").sort("amount", descending=True)
        joined.group_by("town").agg(pl.col("amount").mean())
    """,
    "duckdb": """
        import duckdb
        db = duckdb.connect()
        db.execute("create table sales as select range id, random() amount from range(15000000)")
        db.execute("create table ranked as select * from sales order by amount")
        db.execute("select count(*) from sales join ranked using (id)").fetchall()
    """,
    "torch": """
        import torch
        layers = [torch.nn.Linear(2048, 2048) for _ in range(10)]
        model = torch.nn.Sequential(*layers)
        optimizer = torch.optim.Adam(model.parameters())
        for _ in range(3):
            optimizer.zero_grad()
            model(torch.randn(256, 2048)).sum().backward()
            optimizer.step()
    """,
}
PRINT_PEAK = """
        print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


@pytest.mark.parametrize("job", JOBS)
def test_little_of_the_peak_is_unexplained(profile, program, job):
    script = program(JOBS[job] + PRINT_PEAK)
    result = profile(sys.executable, script)
    highest, peak = json.loads(result.run.stdout) * 1024, result.json["rss"]["peak"]
    assert highest > 500 * MB
    assert result.json["totals"]["rss_peak_bytes"] == pytest.approx(highest, rel=0.02)
    outside_samples = max(highest - peak["bytes"], 0)
    assert abs(peak["unexplained_bytes"]) + outside_samples < 0.1 * highest
    assert result.total("at_peak_bytes", script) > 0.5 * highest
    assert not [leak for leak in result.json["leaks"] if leak["state"] == "growing"]
