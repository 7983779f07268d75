# A Python model over the Pipeline in ../merge. It needs python3 with the duckdb package:
# on PATH for leat run, and in job.image, beside leat, in a cluster.
apiVersion: leat.dev/v1alpha1
kind: Pipeline
metadata:
  name: shares
spec:
  sources:
  - pipeline: catalog
  models:
  - name: takings
    sql: SELECT sum(total) AS total FROM {{ ref("sales") }}
  - name: by_style
    description: Each style's share of the takings
    dependsOn: [takings, sales]
    columns:
    - {name: style_no, type: string}
    - {name: percent, type: decimal}
    command:
    - python3
    - -c
    - |
      import duckdb, json, os

      files = json.loads(os.environ["LEAT_INPUTS"])
      own = duckdb.connect(files["_pipeline"], read_only=True)
      catalog = duckdb.connect(files["catalog"], read_only=True)

      (takings,) = own.sql("SELECT total FROM takings").fetchone()
      for style_no, total in catalog.sql("SELECT style_no, total FROM sales").fetchall():
          print(json.dumps({"style_no": style_no, "percent": str(round(100 * total / takings, 1))}))
