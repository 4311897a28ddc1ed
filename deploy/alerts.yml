groups:
  - name: sightgrid
    rules:
      - alert: SightgridDown
        expr: up{job="sightgrid"} == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} does not answer, or refuses the token"

      - alert: SightgridStoreFailing
        expr: sightgrid_store_failing == 1
        for: 30s
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} cannot save, and refuses logins"
          description: Mend the store first. A crash now loses what has not been saved, and a stop leaves it on that machine.

      - alert: SightgridRestarting
        expr: changes(sightgrid_process_start_time_seconds[15m]) > 2
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has restarted {{ $value }} times in 15 minutes"

      - alert: SightgridRulesFailed
        expr: increase(sightgrid_zone_failures_total[10m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "The rules of {{ $labels.zone }} panicked or hung on {{ $labels.instance }}"
          description: If the zone is recorded, copy the recording before it is deleted.

      - alert: SightgridOverloaded
        # An average, since a zone at its limit keeps dropping to 0 to try again.
        expr: avg_over_time(sightgrid_zone_overload_degree[5m]) > 0.5
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.zone }} on {{ $labels.instance }} is shedding moves to keep up"

      - alert: SightgridTicksLate
        expr: rate(sightgrid_zone_late_ticks_total[5m]) / rate(sightgrid_zone_tick_seconds_count[5m]) > 0.05
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the ticks of {{ $labels.zone }} on {{ $labels.instance }} are late"

      - alert: SightgridDescriptorsLow
        expr: sightgrid_process_open_fds / sightgrid_process_max_fds > 0.8
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} uses {{ $value | humanizePercentage }} of its descriptors. Raise LimitNOFILE"

      - alert: SightgridDirectoryFailing
        expr: sightgrid_directory_failing == 1
        for: 1m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} cannot reach Redis, so its lobby is cut off from the other nodes'"

      - alert: SightgridLeftDraining
        expr: sightgrid_draining == 1
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} has refused logins for 30 minutes"

      - alert: SightgridLogDropped
        expr: increase(sightgrid_log_lines_dropped_total[10m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} drops lines of its log, because nothing reads them fast enough"

      - alert: SightgridRecordingStopped
        expr: increase(sightgrid_recordings_stopped_total[10m]) > 0
        labels: { severity: warning }
        annotations:
          summary: "A recording on {{ $labels.instance }} ended early. The log says why"
