# Needs a Secret named billing-db whose key uri is the connection:
#   kubectl create secret generic billing-db --from-literal=uri=postgres://loader:PASSWORD@HOST:5432/billing
apiVersion: leat.dev/v1alpha1
kind: Source
metadata:
  name: billing
spec:
  description: The billing database
  adapter: pg
  connectionRef: {name: billing-db}
  schedule: "*/15 * * * *"
  freshness: {warnAge: 1h, maxAge: 6h}
  discover:
    include: ["public.*"]
    excludeColumns: ["*.password_hash"]
    increasingColumns: [updated_at]
  tables:
  - name: invoices
    updateHints: {increasingColumn: updated_at}
    deletes: mark
  - name: overdue
    query: SELECT id, customer_id, total FROM invoices WHERE paid_at IS NULL AND due_on < current_date
