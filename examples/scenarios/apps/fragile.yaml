# Two mistakes: one replica, and a node that it cannot leave.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: fragile
spec:
  replicas: 1
  selector:
    matchLabels:
      app: fragile
  template:
    metadata:
      labels:
        app: fragile
    spec:
      nodeSelector:
        kubernetes.io/hostname: node-2
      containers:
        - name: hello
          image: pinnace.local/hello:1
---
apiVersion: v1
kind: Service
metadata:
  name: fragile
spec:
  type: NodePort
  selector:
    app: fragile
  ports:
    - port: 80
      targetPort: 8080
