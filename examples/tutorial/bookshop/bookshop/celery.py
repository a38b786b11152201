"""Jobs are queued as files under the current folder, so no broker has to be running."""

import time
from pathlib import Path

from celery import Celery

Path("queue").mkdir(exist_ok=True)
app = Celery("bookshop", broker="filesystem://")
app.conf.broker_transport_options = {
    "data_folder_in": "queue",
    "data_folder_out": "queue",
    "control_folder": "queue/control",
    "polling_interval": 0.05,
}


@app.task(name="send_receipt")
def send_receipt(book: int) -> None:
    time.sleep(0.03)


@app.task(name="update_rankings")
def update_rankings() -> None:
    sales = [number * 7919 % 2003 for number in range(2500)]
    sorted(sales, key=sales.count)  # @sort
