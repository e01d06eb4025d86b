# Prometheus alert rules for `cled serve`. List this file under rule_files.
groups:
  - name: cled
    rules:
      - alert: CledReplicaSick
        expr: cled_upstream_sick == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.upstream }} is sick. cled's page and log say why."
      - alert: CledPoolEmpty
        expr: sum without (upstream) (cled_upstream_in_service) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No replica of the pool {{ $labels.pool }} is in service."
      - alert: CledReplicaDown
        expr: cled_upstream_down == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.upstream }} cannot be reached."
      - alert: CledReplicaSuspect
        expr: cled_upstream_suspect == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.upstream }} stands out, but nothing has confirmed a fault."
      - alert: CledProbesFailing
        expr: cled_probe_failing == 1 unless cled_upstream_down == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.upstream }} answers no probes, so fluent damage would go unseen."
      # The whole fleet may go wrong at once, and then no replica stands out.
      - alert: CledManyAnswersFlagged
        expr: |
          sum by (model) (rate(cled_answers_total{verdict="corrupted"}[10m]))
            > 0.05 * sum by (model) (rate(cled_answers_total[10m]))
          and sum by (model) (increase(cled_answers_total{verdict="corrupted"}[10m])) >= 20
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Over 5% of the answers of {{ $labels.model }} are flagged."
      - alert: CledAnswersFailVerification
        expr: increase(cled_verifications_total{verdict="corrupted"}[30m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: "A healthy model would not have written some answers of {{ $labels.upstream }}."
      - alert: CledRerunsCapped
        expr: sum by (instance) (increase(cled_reruns_skipped_total{reason="rate_cap"}[10m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Flagged answers are delivered, since re-runs have reached their cap."
      - alert: CledOverloaded
        expr: increase(cled_refused_total{code="overloaded"}[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "cled refuses requests for want of connections or memory."
      - alert: CledReloadFailed
        expr: increase(cled_reloads_total{result="failed"}[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "cled keeps its old configuration. Its log says what is wrong with the new one."
