description: Where the docks are
cast_column_types: true
columns:
  - {name: dock, type: string}
