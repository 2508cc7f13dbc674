apiVersion: v1
kind: Namespace
metadata:
  name: robustness
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: default
  namespace: robustness
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: single
  namespace: robustness
spec:
  serviceName: single
  selector:
    matchLabels: { app: single }
  template:
    metadata:
      labels: { app: single }
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: heart
          image: pinnace.local/hello:1
          command: [sh, -c, 'while sleep 0.1; do echo "$POD_UID" >>/shared/heartbeats; done']
          env:
            - name: POD_UID
              valueFrom:
                fieldRef: { fieldPath: metadata.uid }
          volumeMounts:
            - { name: shared, mountPath: /shared }
      volumes:
        - name: shared
          hostPath: { path: /var/lib/pinnace/shared }
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: several
  namespace: robustness
spec:
  replicas: 3
  selector:
    matchLabels: { app: several }
  template:
    metadata:
      labels: { app: several }
    spec:
      containers:
        - name: hello
          image: pinnace.local/hello:1
