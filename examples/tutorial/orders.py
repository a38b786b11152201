"""A polars job that grows to about 1.3 GB. docs/tutorial.md finds the line."""

import time

import polars as pl

ORDERS, PRODUCTS, DAYS = 400_000, 1000, 48


def price_list() -> pl.DataFrame:
    """A row for each product on odd and on even days, so a product alone is no key."""
    row = pl.int_range(PRODUCTS * 2)
    return pl.select(product=row % PRODUCTS, day=row // PRODUCTS, price=row % 97 + 0.5)


def fetch_orders(day: int) -> pl.DataFrame:
    time.sleep(0.25)
    row = pl.int_range(ORDERS)
    return pl.select(product=row * 7 % PRODUCTS, day=day % 2, quantity=row % 5 + 1)


def with_prices(orders: pl.DataFrame) -> pl.DataFrame:
    return orders.join(price_list(), on="product")  # @join


days = [with_prices(fetch_orders(day)) for day in range(DAYS)]
print(sum((day["quantity"] * day["price"]).sum() for day in days))
