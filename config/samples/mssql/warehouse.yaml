# Needs a Secret named warehouse-db whose key uri is the connection:
#   kubectl create secret generic warehouse-db --from-literal=uri='mssql://loader:PASSWORD@HOST:1433/Warehouse?encrypt=true'
apiVersion: leat.dev/v1alpha1
kind: Source
metadata:
  name: warehouse
spec:
  description: Stock and styles from the ERP
  adapter: mssql
  connectionRef: {name: warehouse-db}
  schedule: "@hourly"
  freshness: {warnAge: 3h, maxAge: 12h}
  tables:
  - name: movements
    table: dbo.[Stock Movements]
    updateHints: {increasingColumn: RowVersion}
  - name: styles
    query: SELECT STYLE_NO, DESCRIPTION, COST_PRICE FROM dbo.Styles WHERE ACTIVE = 1
    primaryKey: [STYLE_NO]
