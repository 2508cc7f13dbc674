#!/bin/sh
# Gets a certificate for the user jane, and writes jane.key and jane.crt in the current folder. Then:
#   kubectl apply -f pod-reader.yaml
#   kubectl config set-credentials jane --client-key jane.key --client-certificate jane.crt --embed-certs
#   kubectl --user jane get pods --namespace default       # allowed
#   kubectl --user jane get pods --namespace kube-system   # Forbidden
set -eu
umask 077

openssl req -new -newkey rsa:2048 -nodes -keyout jane.key -out jane.csr -subj /CN=jane/O=developers

kubectl apply -f - <<REQUEST
apiVersion: certificates.k8s.io/v1
kind: CertificateSigningRequest
metadata:
  name: jane
spec:
  request: $(base64 <jane.csr | tr -d '\n')
  signerName: kubernetes.io/kube-apiserver-client
  usages: [client auth]
REQUEST

kubectl certificate approve jane
kubectl wait csr/jane --for=jsonpath='{.status.certificate}'
kubectl get csr/jane -o jsonpath='{.status.certificate}' | base64 -d >jane.crt
