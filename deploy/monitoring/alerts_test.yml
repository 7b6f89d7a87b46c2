# promtool test rules alerts_test.yml. Series are a minute apart.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'opfeed_records_read_total', values: 1 stale}
    alert_rule_test:
      - {alertname: OpfeedAbsent, eval_time: 0m}
      - alertname: OpfeedAbsent
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: No opfeed daemon is being scraped}
  - interval: 1m
    input_series:
      - {series: 'opfeed_ready{instance="a"}', values: 0x30}
      - {series: 'opfeed_ready{instance="b"}', values: 1x30}
    alert_rule_test:
      - {alertname: OpfeedNotReady, eval_time: 0m}
      - alertname: OpfeedNotReady
        eval_time: 25m
        exp_alerts:
          - exp_labels: {instance: "a", severity: critical}
            exp_annotations: {summary: An opfeed process makes no progress}
  - interval: 1m
    input_series:
      - {series: 'opfeed_oldest_unwritten_seconds{instance="a"}', values: 90x30}
      - {series: 'opfeed_records_pending{instance="a"}', values: 5x30}
      - {series: 'opfeed_oldest_unwritten_seconds{instance="archive"}', values: 500x30}
    alert_rule_test:
      - {alertname: OpfeedStale, eval_time: 0m}
      - alertname: OpfeedStale
        eval_time: 25m
        exp_alerts:
          - exp_labels: {instance: "a", severity: critical}
            exp_annotations: {summary: The feed is more than a minute behind}
  - interval: 1m
    input_series:
      - {series: 'opfeed_gap{topic="t",partition="0"}', values: 1x30}
      - {series: 'opfeed_gap{topic="t",partition="1"}', values: 0x30}
    alert_rule_test:
      - {alertname: OpfeedGap, eval_time: 0m}
      - alertname: OpfeedGap
        eval_time: 25m
        exp_alerts:
          - exp_labels: {topic: "t", partition: "0", severity: critical}
            exp_annotations: {summary: Kafka lost records before they were read}
  - interval: 1m
    input_series:
      - {series: 'opfeed_lag_records{job="a"}', values: 0+6000x30}
      - {series: 'opfeed_lag_records{job="b"}', values: 900000-6000x30}
    alert_rule_test:
      - {alertname: OpfeedLagGrows, eval_time: 0m}
      - alertname: OpfeedLagGrows
        eval_time: 25m
        exp_alerts:
          - exp_labels: {job: "a", severity: warning}
            exp_annotations: {summary: Records arrive faster than they are finished}
  - interval: 1m
    input_series:
      - {series: 'opfeed_index_errors_total{index="a"}', values: 0+5x30}
      - {series: 'opfeed_index_errors_total{index="b"}', values: 7x30}
    alert_rule_test:
      - {alertname: OpfeedIndexFails, eval_time: 0m}
      - alertname: OpfeedIndexFails
        eval_time: 25m
        exp_alerts:
          - exp_labels: {index: "a", severity: warning}
            exp_annotations: {summary: An index keeps failing writes}
  - interval: 1m
    input_series:
      - {series: 'opfeed_records_total{job="a",outcome="refused"}', values: 0x20 1x10}
      - {series: 'opfeed_records_total{job="b",outcome="written"}', values: 0+9x30}
    alert_rule_test:
      - {alertname: OpfeedDeadLetters, eval_time: 0m}
      - alertname: OpfeedDeadLetters
        eval_time: 25m
        exp_alerts:
          - exp_labels: {job: "a", severity: warning}
            exp_annotations: {summary: Events were refused}
  - interval: 1m
    input_series:
      - {series: 'opfeed_redis_up{instance="a"}', values: 0x30}
      - {series: 'opfeed_redis_up{instance="b"}', values: 1x20 0x10}
    alert_rule_test:
      - {alertname: OpfeedRedisAway, eval_time: 0m}
      - alertname: OpfeedRedisAway
        eval_time: 25m
        exp_alerts:
          - exp_labels: {instance: "a", severity: warning}
            exp_annotations: {summary: opfeed works without Redis}
  - interval: 1m
    input_series:
      - {series: 'opfeed_api_requests_total{job="a",status="503"}', values: 0+5x30}
      - {series: 'opfeed_api_requests_total{job="a",status="200"}', values: 0+100x30}
      - {series: 'opfeed_api_requests_total{job="b",status="429"}', values: 0+100x30}
    alert_rule_test:
      - {alertname: OpfeedApiFails, eval_time: 0m}
      - alertname: OpfeedApiFails
        eval_time: 25m
        exp_alerts:
          - exp_labels: {job: "a", severity: critical}
            exp_annotations: {summary: The API fails more than one request in a hundred}
  - interval: 1m
    input_series:
      - {series: 'opfeed_api_seconds_bucket{job="a",route="operations",le="0.25"}', values: 0+90x30}
      - {series: 'opfeed_api_seconds_bucket{job="a",route="operations",le="1"}', values: 0+100x30}
      - {series: 'opfeed_api_seconds_bucket{job="a",route="operations",le="+Inf"}', values: 0+100x30}
    alert_rule_test:
      - {alertname: OpfeedApiSlow, eval_time: 0m}
      - alertname: OpfeedApiSlow
        eval_time: 25m
        exp_alerts:
          - exp_labels: {job: "a", severity: warning}
            exp_annotations: {summary: Pages of the feed are slow}
