apiVersion: leat.dev/v1alpha1
kind: Source
metadata:
  name: bakery
spec:
  description: A bakery's price list and till
  adapter: csv
  files: {configMapName: bakery-files}
  schedule: "@hourly"
  freshness: {warnAge: 12h, maxAge: 24h}
  tables:
  - name: products
    description: One row per product
    file: products.csv
    primaryKey: [sku]
    columns:
    - {name: sku, type: string, category: dimension}
    - {name: name, type: string, category: dimension}
    - {name: price, type: decimal, category: measure, description: Price of one}
  - name: sales
    description: One row per sale
    file: sales.csv
    primaryKey: [id]
    columns:
    - {name: id, type: integer}
    - {name: sold_on, type: date, category: dimension}
    - {name: sku, type: string, category: dimension}
    - {name: quantity, type: integer, category: measure}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: bakery-files
data:
  products.csv: |
    sku,name,price
    001,Sourdough,4.80
    002,"Rye, seeded",5.20
    003,Croissant,2.10
  sales.csv: |
    id,sold_on,sku,quantity
    1,2026-03-02,001,2
    2,2026-03-02,003,6
    3,2026-03-02,002,1
    4,2026-03-03,003,4
    5,2026-03-03,001,3
    6,2026-03-04,002,2
