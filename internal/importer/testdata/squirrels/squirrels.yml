project_variables:
  name: Bike_Hire
  label: Bike hire
  description: Rides and docks
connections:
  - name: default
    type: sqlalchemy
    uri: {{ env_vars.RIDES_URI }}   # set in .env
  - name: Billing DB
    uri: "mssql+pyodbc://reader:hunter2@billing.example/billing?driver=ODBC+Driver+18"
  - name: archive
    uri: sqlite:///old.db
datasets:
  - name: rides_by_dock
