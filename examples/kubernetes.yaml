# cled in front of a Service called model-server. examples/Dockerfile builds the image.
# Do not call that Service vllm: Kubernetes would then set VLLM_PORT to a URL, which vLLM rejects.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cled
spec:
  replicas: 2
  selector:
    matchLabels: {app: cled}
  template:
    metadata:
      labels: {app: cled}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8484"}
    spec:
      terminationGracePeriodSeconds: 130 # The pause below, and then --drain.
      containers:
        - name: cled
          image: cled:0.1.0
          # --threads, because a container sees all the cores of its node.
          args: [serve, --upstream, "http://model-server:8000", --backend, vllm, --host, 0.0.0.0,
                 --drain, "120", --threads, "2", --no-probes] # A probe could reach any pod.
          ports:
            - {name: http, containerPort: 8484}
          readinessProbe:
            httpGet: {path: /healthz, port: http}
          lifecycle:
            # Lets the Service stop sending before cled stops listening.
            preStop: {exec: {command: [sleep, "5"]}}
          resources:
            requests: {cpu: 500m, memory: 256Mi}
          securityContext: {runAsNonRoot: true, readOnlyRootFilesystem: true}
---
apiVersion: v1
kind: Service
metadata:
  name: cled
spec:
  selector: {app: cled}
  ports:
    - {port: 8000, targetPort: http}
