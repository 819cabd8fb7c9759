# Alerts on pwrstat's metrics. List this file under rule_files in prometheus.yml.
groups:
  - name: pwrstat
    rules:
      - alert: PwrstatThermalThrottling
        expr: increase(pwrstat_package_thermal_throttle_events_total[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Package {{ $labels.package }} of {{ $labels.instance }} keeps being slowed by heat.
          description: Check its cooling. "pwrstat why" on the host says more.

      - alert: PwrstatPowerThrottling
        expr: |
          rate(pwrstat_package_power_throttled_seconds_total[5m])
            / rate(pwrstat_package_power_throttled_measured_seconds_total[5m]) > 0.1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            Package {{ $labels.package }} of {{ $labels.instance }} is held back by a power limit
            {{ $value | humanizePercentage }} of the time.
          description: '"pwrstat info" on the host shows the limits.'

      - alert: PwrstatAtPowerLimit
        expr: |
          rate(pwrstat_package_energy_joules_total[5m])
            / rate(pwrstat_package_energy_measured_seconds_total[5m])
            / avg_over_time(pwrstat_package_power_limit_watts[5m]) > 0.95
        for: 15m
        labels: {severity: info}
        annotations:
          summary: >-
            Package {{ $labels.package }} of {{ $labels.instance }} draws
            {{ $value | humanizePercentage }} of its power limit.
          description: More load will lower its clock.

      # Deep is what the hardware counted where it counts; elsewhere, what the kernel asked for.
      - alert: PwrstatIdleButNeverDeep
        expr: |
          sum by (job, instance) (rate(pwrstat_cpu_busy_seconds_total[10m]))
            / sum by (job, instance) (rate(pwrstat_cpu_busy_measured_seconds_total[10m])) < 0.05
          and on (job, instance)
            (pwrstat_core_cstate_seconds_total or pwrstat_cpu_idle_seconds_total)
          unless on (job, instance) (
            (
              rate(pwrstat_core_cstate_seconds_total[10m])
                / rate(pwrstat_core_cstate_measured_seconds_total[10m])
              or on (job, instance)
              rate(pwrstat_cpu_idle_seconds_total{state!~"POLL|(.*-)?C1E?([-_].*)?"}[10m])
                / rate(pwrstat_cpu_idle_measured_seconds_total[10m])
            ) > 0.05
          )
        for: 1h
        labels: {severity: info}
        annotations:
          summary: '{{ $labels.instance }} is idle, but its cores stay out of the deep C-states.'
          description: '"pwrstat why" on the host names the cause.'

      # Also for a file that has gone, for an hour. A host that is down is another alert's business.
      - alert: PwrstatStale
        expr: |
          time() - max by (job, instance) (max_over_time(pwrstat_last_sample_timestamp_seconds[1h]))
            > 300
          and on (job, instance) up == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            pwrstat on {{ $labels.instance }} took its last sample
            {{ $value | humanizeDuration }} ago.
          description: See "systemctl status pwrstat" on the host.
