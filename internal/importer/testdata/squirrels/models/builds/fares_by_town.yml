description: Fares by town
materialization: VIEW
depends_on: [src_rides]
columns:
  - {name: town, pass_through: true, depends_on: [docks.town]}
  - {name: fares, type: decimal, category: measure, depends_on: [src_rides.fare]}
