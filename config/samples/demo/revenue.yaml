apiVersion: leat.dev/v1alpha1
kind: Pipeline
metadata:
  name: revenue
spec:
  description: The shop's revenue, rebuilt whenever an order changes
  freshness: {warnAge: 1h, maxAge: 24h}
  sources:
  - source: shop
  models:
  - name: by_country
    sql: |
      SELECT c.country, count(*) AS orders, sum(o.amount) AS total
      FROM {{ ref("orders") }} o JOIN {{ ref("customers") }} c ON c.id = o.customer_id
      GROUP BY ALL ORDER BY total DESC
    checks:
    - {type: notNull, column: country}
  exposures:
  - {name: revenue-dashboard, type: dashboard, owner: finance, dependsOn: [by_country]}
