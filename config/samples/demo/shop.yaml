# Loads the database of shop.sql. It needs a Secret:
#   kubectl create secret generic shop-db --from-literal=uri=postgres://USER:PASSWORD@HOST/DATABASE
apiVersion: leat.dev/v1alpha1
kind: Source
metadata:
  name: shop
spec:
  description: The shop's database
  adapter: pg
  connectionRef: {name: shop-db}
  schedule: "* * * * *"
  freshness: {warnAge: 1h, maxAge: 24h}
  tables:
  - name: orders
    description: One row per order
    updateHints: {increasingColumn: updated_at}
    loadedAtColumn: updated_at
  - name: customers
    description: One row per customer
    primaryKey: [id]
