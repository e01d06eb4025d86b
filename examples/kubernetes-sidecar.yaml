# cled beside each vLLM. A pod whose server is sick is not ready, so the Service passes it by.
# examples/Dockerfile builds cled's image.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: chat
spec:
  replicas: 3
  selector:
    matchLabels: {app: chat}
  template:
    metadata:
      labels: {app: chat}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9484"}
    spec:
      enableServiceLinks: false # Or a Service called vllm sets a VLLM_PORT that vLLM rejects.
      terminationGracePeriodSeconds: 130
      containers:
        - name: cled
          image: cled:0.1.0
          args: [serve, --upstream, "http://127.0.0.1:8000", --backend, vllm, --probe-every, "10",
                 --host, 0.0.0.0, --admin-port, "9484", --drain, "120", --threads, "2"]
          ports:
            - {name: http, containerPort: 8484}
            - {name: admin, containerPort: 9484}
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 2
            failureThreshold: 1
            timeoutSeconds: 3
          lifecycle:
            preStop: {exec: {command: [sleep, "5"]}}
          resources:
            requests: {cpu: 500m, memory: 256Mi}
          securityContext: {runAsNonRoot: true, readOnlyRootFilesystem: true}
        - name: server
          image: vllm/vllm-openai
          args: [--model, HuggingFaceTB/SmolLM2-135M-Instruct, --host, 127.0.0.1, --port, "8000"]
          lifecycle:
            preStop: {exec: {command: [sleep, "125"]}} # While cled drains.
          resources:
            limits: {nvidia.com/gpu: 1}
---
apiVersion: v1
kind: Service
metadata:
  name: chat
spec:
  selector: {app: chat}
  ports:
    - {port: 8000, targetPort: http}
