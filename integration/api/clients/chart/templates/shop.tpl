apiVersion: apps/v1
kind: Deployment
metadata:
  name: shop
spec:
  replicas: 2
  selector:
    matchLabels: { app: shop }
  template:
    metadata:
      labels: { app: shop }
    spec:
      containers:
        - name: shop
          image: {{ .Values.image }}
---
apiVersion: v1
kind: Service
metadata:
  name: shop
spec:
  selector: { app: shop }
  ports:
    - port: 80
{{- if .Values.withBanner }}
---
apiVersion: shop.example/v1
kind: Banner
metadata:
  name: shop
text: Sale
{{- end }}
