apiVersion: apps/v1
kind: Deployment
metadata:
  name: gatehouse
spec:
  replicas: 2
  # Old and new pods overlap. For a release that migrates the store, scale to 0 first.
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: gatehouse}
  template:
    metadata:
      labels: {app.kubernetes.io/name: gatehouse}
    spec:
      # Outlasts the preStop pause and the shutdown together.
      terminationGracePeriodSeconds: 90
      # The pod's pause process then reaps what a server on stdio leaves behind.
      shareProcessNamespace: true
      automountServiceAccountToken: false
      # The Service would add GATEHOUSE_* variables that are not settings.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: gatehouse}
      containers:
        - name: gatehouse
          image: gatehouse
          ports:
            - {name: http, containerPort: 8080}
            - {name: metrics, containerPort: 9464}
          envFrom:
            - configMapRef: {name: gatehouse}
            - secretRef: {name: gatehouse}
          # Named, so that a pod can't start on a SQLite store of its own.
          env:
            - name: GATEHOUSE_DB
              valueFrom:
                secretKeyRef: {name: gatehouse, key: GATEHOUSE_DB}
          # Migrations run before the server answers.
          startupProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 2
            failureThreshold: 150
          # Not /ready: a restart doesn't mend the store.
          livenessProbe:
            httpGet: {path: /health, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /ready, port: http}
            periodSeconds: 5
            timeoutSeconds: 4
          # SIGTERM closes the listener, so the ingress must drop the pod first.
          lifecycle:
            preStop:
              exec: {command: [sleep, "10"]}
          # The gateway aims to stay under 512 MiB. The rest of the limit is for servers on stdio.
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: files, mountPath: /etc/gatehouse, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: files
          configMap: {name: gatehouse-files}
        - name: tmp
          emptyDir: {}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: gatehouse
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: gatehouse}
