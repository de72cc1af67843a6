# A primary and a replica, with no automatic failover. Write to redkite-primary.
# First: kubectl create secret generic redkite --from-literal=password=...
apiVersion: v1
kind: Service
metadata:
  name: redkite-primary
spec:
  clusterIP: None
  selector: { app: redkite-primary }
  ports:
    - { name: redis, port: 6379 }
    - { name: metrics, port: 9121 }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: redkite-primary
spec:
  serviceName: redkite-primary
  replicas: 1
  selector:
    matchLabels: { app: redkite-primary }
  template:
    metadata:
      labels: { app: redkite-primary }
    spec:
      terminationGracePeriodSeconds: 300
      securityContext: { runAsNonRoot: true, fsGroup: 999 }
      containers:
        - name: redkite
          image: redkite:0.1.0
          args:
            - --appendonly yes
            - --maxmemory 1500mb
            - --metrics-port 9121
            - --requirepass
            - $(PASSWORD)
            - --masterauth
            - $(PASSWORD)
          env:
            - name: PASSWORD
              valueFrom:
                secretKeyRef: { name: redkite, key: password }
          ports:
            - { name: redis, containerPort: 6379 }
            - { name: metrics, containerPort: 9121 }
          # /healthz fails during a load, so liveness counts only after that, within an hour.
          startupProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 2
            failureThreshold: 1800
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            timeoutSeconds: 5
            failureThreshold: 12
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            periodSeconds: 2
            timeoutSeconds: 3
          resources:
            requests: { cpu: "1", memory: 2Gi }
            limits: { memory: 3Gi }
          securityContext: { readOnlyRootFilesystem: true, allowPrivilegeEscalation: false }
          volumeMounts:
            - { name: data, mountPath: /data }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 10Gi }
---
apiVersion: v1
kind: Service
metadata:
  name: redkite-replica
spec:
  clusterIP: None
  selector: { app: redkite-replica }
  ports:
    - { name: redis, port: 6379 }
    - { name: metrics, port: 9121 }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: redkite-replica
spec:
  serviceName: redkite-replica
  replicas: 1
  selector:
    matchLabels: { app: redkite-replica }
  template:
    metadata:
      labels: { app: redkite-replica }
    spec:
      terminationGracePeriodSeconds: 300
      securityContext: { runAsNonRoot: true, fsGroup: 999 }
      containers:
        - name: redkite
          image: redkite:0.1.0
          args:
            - --appendonly yes
            - --maxmemory 1500mb
            - --metrics-port 9121
            - --requirepass
            - $(PASSWORD)
            - --masterauth
            - $(PASSWORD)
            - --replicaof redkite-primary 6379
          env:
            - name: PASSWORD
              valueFrom:
                secretKeyRef: { name: redkite, key: password }
          ports:
            - { name: redis, containerPort: 6379 }
            - { name: metrics, containerPort: 9121 }
          # /healthz fails during a load, so liveness counts only after that, within an hour.
          startupProbe:
            httpGet: { path: /healthz, port: metrics }
            periodSeconds: 2
            failureThreshold: 1800
          livenessProbe:
            httpGet: { path: /healthz, port: metrics }
            timeoutSeconds: 5
            failureThreshold: 12
          readinessProbe:
            httpGet: { path: /readyz, port: metrics }
            periodSeconds: 2
            timeoutSeconds: 3
          resources:
            requests: { cpu: "1", memory: 2Gi }
            limits: { memory: 3Gi }
          securityContext: { readOnlyRootFilesystem: true, allowPrivilegeEscalation: false }
          volumeMounts:
            - { name: data, mountPath: /data }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: { storage: 10Gi }
