# Two ReplicationControllers for two versions of one app. The Service selects the pods of both.
apiVersion: v1
kind: Service
metadata:
  name: shop
spec:
  selector:
    app: shop
  ports:
    - port: 80
      targetPort: 8080
---
apiVersion: v1
kind: ReplicationController
metadata:
  name: shop-v1
spec:
  replicas: 3
  template:
    metadata:
      labels:
        app: shop
        version: v1
    spec:
      containers:
        - name: shop
          image: pinnace.local/hello:1
---
apiVersion: v1
kind: ReplicationController
metadata:
  name: shop-v2
spec:
  replicas: 0
  template:
    metadata:
      labels:
        app: shop
        version: v2
    spec:
      containers:
        - name: shop
          image: pinnace.local/hello:1
