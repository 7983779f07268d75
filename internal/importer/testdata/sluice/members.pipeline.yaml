pipeline:
  name: members
  client: rowing-club
  version: "1.0"
  entity: Member
  description: The membership list
source:
  adapter: csv
  file: ./data/members.csv
  delimiter: ";"
  encoding: utf-8
dq:
  stopOnCritical: false
  rulesFile: rules.yaml
  rules:
    - field: number
      checks:
        - {type: memberNumber}
    - field: country
      checks:
        - {type: allowedValues, value: [GB, NO], severity: info, message: Not a country of ours}
        - {type: pattern, value: "^(?!XX)", severity: warning}
        - {type: isoCountry, severity: warning}
    - field: fee
      checks:
        - {type: min, value: 0, severity: critical}
transform:
  fields:
    - {from: number, to: Number, type: string}
target: {adapter: pg, connection: "postgres://writer:hunter2@db.example/club"}
run: {mode: full, batchSize: 500}
