rules:
  - id: memberNumber
    checks:
      - {type: notNull, severity: critical}
      - {type: pattern, value: "^M[0-9]+$", severity: critical}
