apiVersion: v1
kind: Service
metadata:
  name: leat-operator-metrics
  labels:
    app.kubernetes.io/component: operator
spec:
  selector:
    app.kubernetes.io/name: leat
    app.kubernetes.io/component: operator
  ports:
  - {name: metrics, port: 8080, targetPort: metrics}
