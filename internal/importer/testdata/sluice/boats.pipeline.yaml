pipeline: {name: boats, entity: Boat}
sources:
  - id: main
    priority: 1
    adapter: rest
    endpoint: ${CLUB_API}/boats?api_key=hunter2
    headers: {Authorization: Bearer hunter2, X-Club: ${CLUB}}
    pagination: {type: page, pageSize: 2, pageParam: page, totalField: pages}
  - id: shed
    priority: 2
    adapter: csv
    file: data/boats.csv
    rename: {Boat No: boat, Colour: colour}
merge:
  key: boat
  strategy: coalesce
  onUnmatched: include
  fieldStrategies:
    - {field: colour, source: shed}
  conflictLog: conflicts.csv
dq:
  rules:
    - field: boat
      sourceId: shed
      checks: [{type: unique, severity: critical}]
    - field: name
      checks: [{type: maxLength, value: 20, severity: warning}]
