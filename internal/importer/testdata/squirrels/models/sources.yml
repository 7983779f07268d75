{# One entry for each upstream table. #}
sources:
  - name: src_rides
    description: One row per ride
    table: {{ env_vars.RIDES_SCHEMA }}.rides
    load_to_vdl: true
    primary_key: [id]
    update_hints:
      increasing_column: ended_at
      strictly_increasing: false
      selective_overwrite_value: 2026-01-01
    columns:
      - {name: id, type: integer, category: dimension, description: Ride number}
      - {name: dock, type: string, category: Dimension}
      - {name: ended_at, type: datetime}
      - {name: fare, type: "decimal(8,2)", category: measure, unit: GBP}
  - name: src_riders
    table: riders
  - name: src_invoices
    connection: Billing DB
    load_to_duckdb: no
