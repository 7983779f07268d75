name: Garden Centre
database:
  path: warehouse.duckdb
connections:
  till_db:
    type: postgres
    host: ${TILL_HOST}
    port: 5432
    database: till
    user: reader
    password: hunter2
    pool_size: 3
  spare: {type: mysql, host: spare.example, password: hunter2}
sources:
  - name: Till_Data
    description: The tills
    connection: till_db
    freshness_hours: 1.5
    tables:
      - name: sales
        description: One row per sale
        loaded_at_column: sold_at
        columns:
          - name: id
            description: Receipt number
      - plants
  - name: landing
    schema: landing
    connection: Supplier_Feed
    owner: buying
    tables:
      - name: plants
  - name: planned
