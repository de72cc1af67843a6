# Six nodes, for three shards with a replica each. They need an etcd at the Service `etcd`.
# First: kubectl create secret generic redkite --from-literal=password=...
# Then join the pods' addresses with `redis-cli --cluster create ... --cluster-replicas 1`.
apiVersion: v1
kind: Service
metadata:
  name: redkite
spec:
  clusterIP: None
  selector: { app: redkite }
  ports:
    - { name: redis, port: 6379 }
    - { name: metrics, port: 9121 }
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: redkite
spec:
  serviceName: redkite
  replicas: 6
  podManagementPolicy: Parallel
  selector:
    matchLabels: { app: redkite }
  template:
    metadata:
      labels: { app: redkite }
    spec:
      terminationGracePeriodSeconds: 300
      securityContext: { runAsNonRoot: true, fsGroup: 999 }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app: redkite }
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
            - --cluster-enabled yes
            - --cluster-etcd http://etcd:2379
            - --cluster-announce-ip $(POD_IP)
          env:
            - name: PASSWORD
              valueFrom:
                secretKeyRef: { name: redkite, key: password }
            - name: POD_IP
              valueFrom:
                fieldRef: { fieldPath: status.podIP }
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
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: redkite
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app: redkite }
