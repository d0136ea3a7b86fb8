# Example alert rules for Prometheus. They assume a scrape job named "watchline".
groups:
  - name: watchline
    rules:
      - alert: WatchlineDown
        expr: up{job="watchline"} == 0
        for: 5m
        annotations:
          summary: The dashboard does not answer, so none of these alerts can fire.
      - alert: WatchlineNotServing # Leave this one out if cron runs `watchline run`.
        expr: watchline_serve_up == 0
        for: 5m
        annotations:
          summary: "`watchline serve` is not running, so nothing is checked."
      - alert: WatchlineSourceFailing
        expr: watchline_source_failures >= 3
        annotations:
          summary: "{{ $labels.source }} has failed {{ $value }} checks in a row."
      - alert: WatchlineSourcesUnchecked
        expr: watchline_sources{state=~"overdue|stalled"} > 0
        for: 15m
        annotations:
          summary: "{{ $value }} sources are {{ $labels.state }}; see `watchline status`."
      - alert: WatchlinePossibleGap
        expr: increase(watchline_gaps_total[1h]) > 0
        annotations:
          summary: A source may have missed items; see `watchline coverage`.
      - alert: WatchlineParkedWork
        expr: watchline_parked > 0
        annotations:
          summary: Work was given up; see `watchline streams parked`.
      - alert: WatchlineLagging
        expr: min_over_time(watchline_lag[30m]) > 1000
        annotations:
          summary: "{{ $labels.group }} has been over 1,000 events behind for half an hour."
      - alert: WatchlineRouteFailing
        expr: watchline_route_failures >= 5
        annotations:
          summary: "The route {{ $labels.route }} keeps failing, and events wait for it."
      - alert: WatchlineRedisDown
        expr: watchline_redis_up == 0
        for: 2m
        annotations:
          summary: Redis does not answer. Nothing is lost, but only what serve can reach by itself is checked.
      - alert: WatchlineNoWorker
        expr: watchline_processes{role="worker"} == 0
        for: 5m
        annotations:
          summary: No worker is up to fetch.
