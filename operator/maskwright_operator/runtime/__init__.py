"""What every reconciler stands on: the API client, the cache, the queues and status writing."""
