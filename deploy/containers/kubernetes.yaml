# The daemons and the API, for servers that exist. Before applying it:
# - put your image's name and your settings in;
# - make the Secrets opfeed-init, opfeed-run and opfeed-serve, with the variables that give each its
#   credentials, such as OPFEED_ELASTIC_USER and OPFEED_ELASTIC_PASSWORD, and for the API
#   OPFEED_CLIENTS_NAME;
# - make the Secret opfeed-tls, with ca.crt for the servers, and tls.crt and tls.key for the API.
apiVersion: v1
kind: ConfigMap
metadata: {name: opfeed}
data:
  opfeed.ini: |
    [kafka]
    brokers = kafka:9093
    [rdkafka]
    security.protocol = sasl_ssl
    sasl.mechanism = PLAIN
    ssl.ca.location = /run/opfeed/ca.crt
    [redis]
    url = redis://redis:6379
    [elastic]
    url = https://elasticsearch:9200
    ca_file = /run/opfeed/ca.crt
    [serve]
    listen = 0.0.0.0:8443
    certificate_file = /run/opfeed/tls.crt
    key_file = /run/opfeed/tls.key
    [metrics]
    listen = 0.0.0.0:9464
---
apiVersion: batch/v1
kind: Job
metadata: {name: opfeed-init}
spec:
  template:
    metadata:
      labels: {app: opfeed, command: init}
    spec:
      restartPolicy: OnFailure
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      volumes:
        - {name: settings, configMap: {name: opfeed}}
        - {name: tls, secret: {secretName: opfeed-tls, items: [{key: ca.crt, path: ca.crt}]}}
      containers:
        - name: opfeed
          image: opfeed:0.1.0
          args: [init, --config, /etc/opfeed/opfeed.ini]
          volumeMounts:
            - {name: settings, mountPath: /etc/opfeed}
            - {name: tls, mountPath: /run/opfeed}
          envFrom: [{secretRef: {name: opfeed-init}}]
          resources: {requests: {cpu: 100m, memory: 128Mi}, limits: {memory: 512Mi}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: opfeed-run}
spec:
  replicas: 2
  selector:
    matchLabels: {app: opfeed, command: run}
  template:
    metadata:
      labels: {app: opfeed, command: run}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      volumes:
        - {name: settings, configMap: {name: opfeed}}
        - {name: tls, secret: {secretName: opfeed-tls, items: [{key: ca.crt, path: ca.crt}]}}
      containers:
        - name: opfeed
          image: opfeed:0.1.0
          args: [run, --config, /etc/opfeed/opfeed.ini]
          volumeMounts:
            - {name: settings, mountPath: /etc/opfeed}
            - {name: tls, mountPath: /run/opfeed}
          envFrom: [{secretRef: {name: opfeed-run}}]
          resources: {requests: {cpu: 500m, memory: 128Mi}, limits: {memory: 512Mi}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          ports:
            - {name: metrics, containerPort: 9464}
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 30}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}, periodSeconds: 5}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: opfeed-serve}
spec:
  replicas: 2
  selector:
    matchLabels: {app: opfeed, command: serve}
  template:
    metadata:
      labels: {app: opfeed, command: serve}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
      volumes:
        - {name: settings, configMap: {name: opfeed}}
        - {name: tls, secret: {secretName: opfeed-tls}}
      containers:
        - name: opfeed
          image: opfeed:0.1.0
          args: [serve, --config, /etc/opfeed/opfeed.ini]
          volumeMounts:
            - {name: settings, mountPath: /etc/opfeed}
            - {name: tls, mountPath: /run/opfeed}
          envFrom: [{secretRef: {name: opfeed-serve}}]
          resources: {requests: {cpu: 500m, memory: 128Mi}, limits: {memory: 512Mi}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          ports:
            - {name: metrics, containerPort: 9464}
            - {name: api, containerPort: 8443}
          livenessProbe: {httpGet: {path: /healthz, port: metrics}, periodSeconds: 30}
          readinessProbe: {httpGet: {path: /readyz, port: metrics}, periodSeconds: 5}
---
apiVersion: v1
kind: Service
metadata: {name: opfeed}
spec:
  selector: {app: opfeed, command: serve}
  ports: [{name: api, port: 443, targetPort: api}]
