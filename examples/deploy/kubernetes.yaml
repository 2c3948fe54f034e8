# First: kubectl create secret generic openclaw --from-literal=OPENCLAW_TOKEN="$(openssl rand -hex 32)"
apiVersion: apps/v1
kind: Deployment
metadata:
  name: openclaw
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: { app: openclaw }
  template:
    metadata:
      labels: { app: openclaw }
    spec:
      automountServiceAccountToken: false
      # They would set OPENCLAW_* variables, after the Service's name.
      enableServiceLinks: false
      # The pause below, 20 s for requests, and then the plugins' stopTimeout.
      terminationGracePeriodSeconds: 45
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: openclaw
          image: registry.example.com/openclaw-tools:1
          ports:
            - { name: http, containerPort: 18900 }
          envFrom:
            - secretRef: { name: openclaw }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # An idle host leaves at once, before the Service has stopped sending to it.
            preStop:
              exec: { command: [sleep, "5"] }
          resources:
            requests: { cpu: 100m, memory: 256Mi }
            # Keep it above the sum of the plugins' limits.memory, so that the host acts first.
            limits: { memory: 4Gi }
          volumeMounts:
            - { name: data, mountPath: /data }
      volumes:
        - name: data
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: openclaw
spec:
  selector: { app: openclaw }
  ports:
    - { name: http, port: 80, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: openclaw
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: openclaw }
