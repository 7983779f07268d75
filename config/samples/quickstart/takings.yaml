apiVersion: leat.dev/v1alpha1
kind: Pipeline
metadata:
  name: takings
spec:
  description: What the bakery took, rebuilt whenever its files change
  freshness: {warnAge: 12h, maxAge: 24h}
  sources:
  - source: bakery
  models:
  - name: by_product
    description: One row per product sold
    sql: |
      SELECT p.name, sum(s.quantity)::BIGINT AS sold, sum(s.quantity * p.price) AS total
      FROM {{ ref("sales") }} s LEFT JOIN {{ ref("products") }} p USING (sku)
      GROUP BY ALL ORDER BY total DESC
    checks:
    - {type: notNull, column: name}
    - {type: min, column: total, value: 0}
