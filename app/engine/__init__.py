"""The engine: one `scheduler` between a plan and a queue.

`run` steps it with `run_plan` until that is done, and `serve` with `planner` until it is stopped.
The queue is `local_queue`, or with Redis `fleet.redis_queue`.
"""
