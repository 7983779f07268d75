apiVersion: apps/v1
kind: Deployment
metadata:
  name: leat-operator
spec:
  replicas: 1
  selector:
    matchLabels: &labels
      app.kubernetes.io/name: leat
      app.kubernetes.io/component: operator
  template:
    metadata:
      labels: *labels
    spec:
      serviceAccountName: leat-operator
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: operator
        image: leat:dev
        command: [leat, operator]
        args: [--leader-elect]
        env:
        - {name: LEAT_IMAGE, value: "leat:dev"}
        ports:
        - {name: metrics, containerPort: 8080}
        - {name: health, containerPort: 8081}
        livenessProbe:
          httpGet: {path: /healthz, port: health}
          periodSeconds: 20
          timeoutSeconds: 5
        readinessProbe:
          httpGet: {path: /readyz, port: health}
          periodSeconds: 5
          timeoutSeconds: 5
        resources:
          requests: {cpu: 50m, memory: 128Mi}
          limits: {memory: 1Gi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
