apiVersion: v1
kind: ServiceAccount
metadata:
  name: web
  annotations:
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: web
data:
  password: hunter2-must-not-leak
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata:
  name: store
value: 0
---
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  selector: {app: web}
  ports: [{port: 80}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  {{- if not .Values.web.minReplicas }}
  replicas: {{ .Values.web.replicas }}
  {{- end }}
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      annotations:
      labels: {app: web}
    spec:
      serviceAccountName: web
      priorityClassName: store
      securityContext: {}
      tolerations: []
      containers:
        - name: web
          image: example.test/web:1
          env: [{name: PASSWORD, value: hunter2-must-not-leak}]
          ports: [{containerPort: 80}]
          readinessProbe: {httpGet: {path: /, port: 80}}
          resources:
            requests: {cpu: {{ .Values.web.cpu }}, memory: 0.125Gi}
      volumes:
        - {name: settings, configMap: {name: web}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: web
spec:
  minAvailable: {{ .Values.web.minAvailable }}
  selector:
    matchLabels: {app: web}
---
{{- if .Values.web.minReplicas }}
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: web
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  minReplicas: {{ .Values.web.minReplicas }}
  maxReplicas: 10
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: store
webhooks:
  - name: orders.example.test
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Ignore
    clientConfig:
      service: {namespace: {{ .Release.Namespace }}, name: web}
    rules:
      - {apiGroups: [example.test], apiVersions: [v1], operations: [CREATE], resources: [orders]}
