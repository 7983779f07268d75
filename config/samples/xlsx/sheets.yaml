# leat run finds catalog.xlsx beside this file. For a cluster:
#   kubectl create configmap sheets-files --from-file=catalog.xlsx
apiVersion: leat.dev/v1alpha1
kind: Source
metadata:
  name: sheets
spec:
  description: The product team's workbook
  adapter: xlsx
  files: {configMapName: sheets-files}
  schedule: "@daily"
  tables:
  - name: products
    file: catalog.xlsx
    sheet: Products
    skipRows: 2
    rename: {Style Number: style_no}
    primaryKey: [style_no]
    columns:
    - {name: style_no, type: string}
    - {name: name, type: string}
    - {name: price, type: decimal}
    - {name: launch, type: date}
  - name: stock
    file: catalog.xlsx
    sheet: Stock
    range: B2:C
    inferTypes: true
