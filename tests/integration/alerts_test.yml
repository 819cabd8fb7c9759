# For "promtool test rules".
rule_files: [../../scripts/fleet/alerts.yml]
evaluation_interval: 1m

tests:
  # A single burst of heat, or 5% of the time at a limit, is no cause.
  - interval: 1m
    input_series:
      - series: 'pwrstat_package_thermal_throttle_events_total{instance="hot",package="1"}'
        values: 0+3x30
      - series: 'pwrstat_package_thermal_throttle_events_total{instance="once",package="1"}'
        values: 0x20 5x10
      - series: 'pwrstat_package_power_throttled_seconds_total{instance="held",package="0"}'
        values: 0+15x30
      - series: 'pwrstat_package_power_throttled_measured_seconds_total{instance="held",package="0"}'
        values: 0+60x30
      - series: 'pwrstat_package_power_throttled_seconds_total{instance="free",package="0"}'
        values: 0+3x30
      - series: 'pwrstat_package_power_throttled_measured_seconds_total{instance="free",package="0"}'
        values: 0+60x30
    alert_rule_test:
      - alertname: PwrstatThermalThrottling
        eval_time: 24m
        exp_alerts:
          - exp_labels: {instance: hot, package: "1", severity: warning}
            exp_annotations:
              summary: Package 1 of hot keeps being slowed by heat.
              description: 'Check its cooling. "pwrstat why" on the host says more.'
      - alertname: PwrstatPowerThrottling
        eval_time: 24m
        exp_alerts:
          - exp_labels: {instance: held, package: "0", severity: warning}
            exp_annotations:
              summary: Package 0 of held is held back by a power limit 25% of the time.
              description: '"pwrstat info" on the host shows the limits.'

  # Package 0 draws 147 W, and is measured only half the time; package 1 draws 100 W.
  - interval: 1m
    input_series:
      - series: 'pwrstat_package_energy_joules_total{instance="a",package="0"}'
        values: 0+4410x30
      - series: 'pwrstat_package_energy_measured_seconds_total{instance="a",package="0"}'
        values: 0+30x30
      - series: 'pwrstat_package_power_limit_watts{instance="a",package="0"}'
        values: 150x30
      - series: 'pwrstat_package_energy_joules_total{instance="a",package="1"}'
        values: 0+6000x30
      - series: 'pwrstat_package_energy_measured_seconds_total{instance="a",package="1"}'
        values: 0+60x30
      - series: 'pwrstat_package_power_limit_watts{instance="a",package="1"}'
        values: 150x30
    alert_rule_test:
      - alertname: PwrstatAtPowerLimit
        eval_time: 10m
        exp_alerts: []
      - alertname: PwrstatAtPowerLimit
        eval_time: 24m
        exp_alerts:
          - exp_labels: {instance: a, package: "0", severity: info}
            exp_annotations:
              summary: Package 0 of a draws 98% of its power limit.
              description: 'More load will lower its clock.'

  # "refused" asks for C6 but never gets it; "shallow" and "asks" have no hardware counters;
  # "guest" has no idle states at all.
  - interval: 1m
    input_series:
      - series: 'pwrstat_cpu_busy_seconds_total{instance="refused"}'
        values: 0+1x80
      - series: 'pwrstat_cpu_busy_measured_seconds_total{instance="refused"}'
        values: 0+60x80
      - series: 'pwrstat_core_cstate_seconds_total{instance="refused",state="C6"}'
        values: 0+0x80
      - series: 'pwrstat_core_cstate_measured_seconds_total{instance="refused",state="C6"}'
        values: 0+60x80
      - series: 'pwrstat_cpu_idle_seconds_total{instance="refused",state="C6"}'
        values: 0+58x80
      - series: 'pwrstat_cpu_idle_measured_seconds_total{instance="refused",state="C6"}'
        values: 0+60x80
      - series: 'pwrstat_cpu_busy_seconds_total{instance="deep"}'
        values: 0+1x80
      - series: 'pwrstat_cpu_busy_measured_seconds_total{instance="deep"}'
        values: 0+60x80
      - series: 'pwrstat_core_cstate_seconds_total{instance="deep",state="C6"}'
        values: 0+50x80
      - series: 'pwrstat_core_cstate_measured_seconds_total{instance="deep",state="C6"}'
        values: 0+60x80
      - series: 'pwrstat_cpu_busy_seconds_total{instance="busy"}'
        values: 0+55x80
      - series: 'pwrstat_cpu_busy_measured_seconds_total{instance="busy"}'
        values: 0+60x80
      - series: 'pwrstat_core_cstate_seconds_total{instance="busy",state="C6"}'
        values: 0+0x80
      - series: 'pwrstat_core_cstate_measured_seconds_total{instance="busy",state="C6"}'
        values: 0+60x80
      - series: 'pwrstat_cpu_busy_seconds_total{instance="shallow"}'
        values: 0+1x80
      - series: 'pwrstat_cpu_busy_measured_seconds_total{instance="shallow"}'
        values: 0+60x80
      - series: 'pwrstat_cpu_idle_seconds_total{instance="shallow",state="C1E"}'
        values: 0+58x80
      - series: 'pwrstat_cpu_idle_measured_seconds_total{instance="shallow",state="C1E"}'
        values: 0+60x80
      - series: 'pwrstat_cpu_busy_seconds_total{instance="asks"}'
        values: 0+1x80
      - series: 'pwrstat_cpu_busy_measured_seconds_total{instance="asks"}'
        values: 0+60x80
      - series: 'pwrstat_cpu_idle_seconds_total{instance="asks",state="C10"}'
        values: 0+58x80
      - series: 'pwrstat_cpu_idle_measured_seconds_total{instance="asks",state="C10"}'
        values: 0+60x80
      - series: 'pwrstat_cpu_busy_seconds_total{instance="guest"}'
        values: 0+1x80
      - series: 'pwrstat_cpu_busy_measured_seconds_total{instance="guest"}'
        values: 0+60x80
    alert_rule_test:
      - alertname: PwrstatIdleButNeverDeep
        eval_time: 75m
        exp_alerts:
          - exp_labels: {instance: refused, severity: info}
            exp_annotations:
              summary: refused is idle, but its cores stay out of the deep C-states.
              description: '"pwrstat why" on the host names the cause.'
          - exp_labels: {instance: shallow, severity: info}
            exp_annotations:
              summary: shallow is idle, but its cores stay out of the deep C-states.
              description: '"pwrstat why" on the host names the cause.'

  # A file that stands still is stale, and so is one that has gone, unless its host has too.
  - interval: 1m
    input_series:
      - series: 'pwrstat_last_sample_timestamp_seconds{instance="fresh"}'
        values: 0+60x30
      - series: 'up{instance="fresh"}'
        values: 1x30
      - series: 'pwrstat_last_sample_timestamp_seconds{instance="frozen"}'
        values: 0+60x4 300x25
      - series: 'up{instance="frozen"}'
        values: 1x30
      - series: 'pwrstat_last_sample_timestamp_seconds{instance="gone"}'
        values: 0+60x10 stale
      - series: 'up{instance="gone"}'
        values: 1x30
      - series: 'pwrstat_last_sample_timestamp_seconds{instance="down"}'
        values: 0+60x10 stale
      - series: 'up{instance="down"}'
        values: 1x10 0x20
    alert_rule_test:
      - alertname: PwrstatStale
        eval_time: 25m
        exp_alerts:
          - exp_labels: {instance: frozen, severity: warning}
            exp_annotations:
              summary: pwrstat on frozen took its last sample 20m 0s ago.
              description: 'See "systemctl status pwrstat" on the host.'
          - exp_labels: {instance: gone, severity: warning}
            exp_annotations:
              summary: pwrstat on gone took its last sample 15m 0s ago.
              description: 'See "systemctl status pwrstat" on the host.'
