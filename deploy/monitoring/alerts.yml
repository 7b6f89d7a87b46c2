# Each has an entry in docs/runbook.md. Scrape run, serve and archive as jobs of their own.
groups:
  - name: opfeed
    rules:
      - alert: OpfeedAbsent
        expr: absent(opfeed_records_read_total)
        for: 5m
        labels: {severity: critical}
        annotations: {summary: No opfeed daemon is being scraped}
      - alert: OpfeedNotReady
        expr: opfeed_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: An opfeed process makes no progress}
      - alert: OpfeedStale
        expr: opfeed_oldest_unwritten_seconds > 60 and on (instance) opfeed_records_pending > 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: The feed is more than a minute behind}
      - alert: OpfeedGap
        expr: max by (job, topic, partition) (opfeed_gap) > 0
        for: 1m
        labels: {severity: critical}
        annotations: {summary: Kafka lost records before they were read}
      - alert: OpfeedLagGrows
        expr: sum by (job) (max by (job, topic, partition) (deriv(opfeed_lag_records[10m]))) > 10
        for: 15m
        labels: {severity: warning}
        annotations: {summary: Records arrive faster than they are finished}
      - alert: OpfeedIndexFails
        expr: sum by (index) (rate(opfeed_index_errors_total[2m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations: {summary: An index keeps failing writes}
      - alert: OpfeedDeadLetters
        expr: sum by (job) (increase(opfeed_records_total{outcome="refused"}[15m])) > 0
        labels: {severity: warning}
        annotations: {summary: Events were refused}
      - alert: OpfeedRedisAway
        expr: opfeed_redis_up == 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: opfeed works without Redis}
      - alert: OpfeedApiFails
        expr: sum by (job) (rate(opfeed_api_requests_total{status="503"}[5m])) / sum by (job) (rate(opfeed_api_requests_total[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations: {summary: The API fails more than one request in a hundred}
      - alert: OpfeedApiSlow
        expr: histogram_quantile(0.99, sum by (job, le) (rate(opfeed_api_seconds_bucket{route="operations"}[5m]))) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations: {summary: Pages of the feed are slow}
