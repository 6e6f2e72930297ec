# Two replicas on a PostgreSQL that you provide. Push the image, name it below, and then:
#   kubectl create secret generic perceptron \
#     --from-literal=PERCEPTRON_STORE=postgresql://USER:PASSWORD@HOST/DATABASE \
#     --from-literal=PERCEPTRON_API_KEY=$(openssl rand -hex 24)
#   kubectl apply -f docker/kubernetes.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: perceptron
  labels: &labels
    app.kubernetes.io/name: perceptron
spec:
  replicas: 2
  selector:
    matchLabels: *labels
  strategy:
    rollingUpdate:
      maxUnavailable: 0
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # The preStop pause, then PERCEPTRON_DRAIN_SECONDS, and some to spare.
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: *labels
      containers:
        - name: perceptron
          image: perceptron:0.2.0
          envFrom:
            - secretRef:
                name: perceptron
          env:
            # Two jobs and two large requests can run at once. Together they stay under the
            # limit below, at which Kubernetes would kill the server along with them.
            - name: PERCEPTRON_JOB_MEMORY
              value: 1GiB
          ports:
            - name: http
              containerPort: 8000
          resources:
            requests:
              cpu: "1"
              memory: 1Gi
            limits:
              memory: 5Gi
          # A new pod gets no traffic until it has reached the store. After that, no probe asks
          # about the store: if it goes away, the pods must stay to serve their loaded models.
          startupProbe:
            httpGet: {path: /ready, port: http}
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 5
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /health, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # Time for the Service to stop sending requests here.
            preStop:
              exec:
                command: [sleep, "5"]
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: data
              mountPath: /data
      volumes:
        - name: data
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: perceptron
  labels: &labels
    app.kubernetes.io/name: perceptron
spec:
  selector: *labels
  ports:
    - name: http
      port: 80
      targetPort: http
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: perceptron
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: perceptron
