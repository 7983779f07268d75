exposures:
  - name: owner's report
    type: report
    owner: finance
    url: https://reports.example/weekly
    depends_on: [landing.sales, gold.margins]
