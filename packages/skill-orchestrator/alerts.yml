# Example Prometheus rules for a skills host. Set the thresholds to suit your skills.
groups:
  - name: skills
    rules:
      - alert: SkillOutcomeUnknown
        expr: sum by (skill) (increase(skills_calls_total{code=~"outcome_unknown|partly_done"}[15m])) > 0
        labels: {severity: page}
        annotations:
          summary: "A write of {{ $labels.skill }} may be half done. See `skills keys` and `skills audit`."

      - alert: SkillFaulty
        expr: sum by (skill, version) (increase(skills_calls_total{code=~"internal|invalid_output"}[15m])) > 0
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.skill }} {{ $labels.version }} has a bug. The log has the exception."

      - alert: SkillUnavailable
        expr: >
          sum by (skill) (rate(skills_calls_total{code=~"timeout|circuit_open|.*unavailable"}[5m]))
          / sum by (skill) (rate(skills_calls_total[5m])) > 0.1
        for: 10m
        labels: {severity: page}
        annotations:
          summary: "Over 10% of the calls of {{ $labels.skill }} meet an outage."

      - alert: SkillNotConfigured
        expr: sum by (skill) (rate(skills_calls_total{code="not_configured"}[5m])) > 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.skill }} lacks a setting, or the store is down. Run `skills doctor`."

      - alert: SkillSlow
        expr: histogram_quantile(0.95, sum by (skill, le) (rate(skills_call_duration_seconds_bucket[5m]))) > 10
        for: 15m
        labels: {severity: ticket}
        annotations:
          summary: "One call of {{ $labels.skill }} in twenty takes over 10 seconds."
