"""A site with a slow page, and a worker with a slow job."""
