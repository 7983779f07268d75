apiVersion: leat.dev/v1alpha1
kind: Pipeline
metadata: {name: catalog}
spec:
  sources:
  - {id: erp, source: shop, table: Styles, priority: 1}
  - {source: sheets, priority: 2}
  - {source: absent}
  merge: {into: products, key: [style_no]}
  models:
  - name: sales
    sql: |
      SELECT '```' FROM {{ ref("products") }} JOIN erp.landing.orders USING (style_no), {{ source("absent", "x") }}
    checks:
    - {type: min, column: total, value: 0, severity: warning}
  exposures:
  - {name: 'board "A"]', type: dashboard, owner: finance, url: "javascript:window.attacked=1", dependsOn: [sales]}
---
apiVersion: leat.dev/v1alpha1
kind: Source
metadata: {name: shop}
spec:
  description: The shop
  adapter: pg
  connectionRef: {name: shop-db}
  schema: landing
  schedule: "*/15 * * * *"
  freshness: {warnAge: 12h, maxAge: 24h}
  discover: {}
  tables:
  - name: orders
    description: |
      <img src=x onerror="window.attacked=1"> | [a](b)
      # _one_ row per order_id
    loadedAtColumn: updated_at
    columns:
    - {name: amount, type: decimal, category: measure, description: <script>window.attacked=1</script>}
---
apiVersion: leat.dev/v1alpha1
kind: Source
metadata: {name: sheets}
spec:
  adapter: csv
  files: {configMapName: sheets}
  tables:
  - {name: colours, file: colours.csv, freshness: {maxAge: 90m}}
---
apiVersion: leat.dev/v1alpha1
kind: Source
metadata: {name: wide-open}
spec:
  adapter: pg
  connection: postgres://ada:hunter2@db/crm
  env: [{name: TOKEN, value: hunter2}]
  tables:
  - {name: events, load: false, query: SELECT 'hunter2'}
