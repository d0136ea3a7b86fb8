"""The engine: one `scheduler` between a plan and a queue.

The plan is `run_plan` or, for `serve`, `serve_plan`. The queue is `local_queue` or, with Redis, `fleet.redis_queue`.
"""
